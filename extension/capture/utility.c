/*
 * A utility statement has no plan to hook, so what it does to tables is gathered
 * from the object access hook while it runs, and from its locks once it has run.
 * Tables are opened with no lock of capture's own: the statement holds one.
 *
 * A procedure can commit inside the statement, which frees its parse tree and its
 * snapshot.  So whatever is needed afterwards is copied out first.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "capture/error.h"
#include "capture/hooks.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_extension_d.h"
#include "catalog/pg_inherits.h"
#include "commands/copy.h"
#include "commands/extension.h"
#include "storage/bufmgr.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "capture/audit.h"
#include "capture/heap.h"
#include "capture/scan.h"
#include "capture/statement.h"
#include "capture/table.h"
#include "capture/transaction.h"
#include "capture/utility.h"
#include "capture/write.h"
#include "compat.h"
#include "hot.h"
#include "log/coverage.h"
#include "log/follow.h"
#include "log/recording.h"
#include "log/writer.h"

typedef struct Utility
{
    RunningStatement statement;
    List *truncating; /* the OIDs that a TRUNCATE has named so far */
} Utility;

static ProcessUtility_hook_type previous_utility;
static object_access_hook_type previous_object_access;

static Utility *
running_truncate(void)
{
    return unlikely(running_statement) && running_statement->utility == T_TruncateStmt
               ? (Utility *) running_statement
               : NULL;
}

/*
 * No hook marks the moment of truncation, which lies between the BEFORE and the
 * AFTER triggers.  A table that is empty has reached it, or might as well have.
 */
static UNUSUAL void
log_truncations(const Utility *truncate)
{
    ListCell *cell;

    foreach(cell, truncate->truncating)
    {
        Relation table = RelationIdGetRelation(lfirst_oid(cell));

        if (!table)
            continue;
        if (heap_is_intercepted(table) && table_is_recorded(table->rd_rel) &&
            RelationGetNumberOfBlocks(table) == 0)
            write_log_truncate(table);
        RelationClose(table);
    }
}

void
utility_log_truncations(void)
{
    if (running_truncate())
        log_truncations(running_truncate());
}

/* Every rewrite fills a transient table, swaps the two files, and drops it. */
static void
notice_rewrite(Oid dropped)
{
    HeapTuple transient = SearchSysCache1(RELOID, ObjectIdGetDatum(dropped));

    if (!HeapTupleIsValid(transient))
        return;

    Form_pg_class class = (Form_pg_class) GETSTRUCT(transient);
    HeapTuple original = class->relpersistence == RELPERSISTENCE_TEMP
                             ? NULL
                             : SearchSysCache1(RELOID, ObjectIdGetDatum(class->relrewrite));

    ReleaseSysCache(transient);
    if (!HeapTupleIsValid(original))
        return;
    class = (Form_pg_class) GETSTRUCT(original);
    if (table_is_recorded(class))
    {
        RewriteEvent event = {.table = class->oid};

        /* A test runner migrates before anything runs that could be on a cycle across this. */
        if (!recording->followed || coverage_has_company())
            recording_add_gap(
                "table %s was rewritten, and its rows cannot be followed through that",
                table_name(class));
        log_write(EVENT_REWRITE, &event, NULL);
        audit_count(class->oid, PG_INT32_MAX); /* one gap for it is enough */
    }
    ReleaseSysCache(original);
}

static UNUSUAL void
notice_removal(ObjectAccessType access, Oid class, Oid object, int part)
{
    if (access == OAT_DROP && class == ExtensionRelationId &&
        object == get_extension_oid("isolate", true))
        transaction_note_extension_dropped();
    if (!recording_is_on())
        return;
    if (access == OAT_DROP && class == RelationRelationId && part == 0)
        notice_rewrite(object);

    Utility *truncate = access == OAT_TRUNCATE ? running_truncate() : NULL;

    if (truncate)
    {
        MemoryContext caller = MemoryContextSwitchTo(truncate->statement.memory);

        truncate->truncating = list_append_unique_oid(truncate->truncating, object);
        MemoryContextSwitchTo(caller);
    }
}

/* Called for each function of each statement. */
static USUAL void
on_object_access(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
    if (unlikely(previous_object_access))
        previous_object_access(access, class, object, part, argument);
    if (access == OAT_DROP || access == OAT_TRUNCATE)
        notice_removal(access, class, object, part);
    else if (access == OAT_FUNCTION_EXECUTE)
        IN_SEARCH(function(object));
}

/* With row security, COPY runs a query, which the executor's hooks have seen. */
static UNUSUAL void
log_copy_to(RunningStatement *statement, const CopyStmt *copy)
{
    Relation table = relation_open(RangeVarGetRelid(copy->relation, NoLock, false), NoLock);

    if (table_is_recorded(table->rd_rel) && heap_is_intercepted(table) &&
        check_enable_rls(RelationGetRelid(table), InvalidOid, true) != RLS_ENABLED)
    {
        Bitmapset *columns = NULL;
        ListCell *cell;

        foreach(cell, CopyGetAttnums(RelationGetDescr(table), table, copy->attlist))
            columns = bms_add_member(columns, lfirst_int(cell));
        scan_log_copy(statement, table, columns);
    }
    relation_close(table, NoLock);
}

/* COPY's executor state is gone, but each partition that it routed a row to is still locked. */
static UNUSUAL void
check_copy_from(const CopyStmt *copy)
{
    Oid target = RangeVarGetRelid(copy->relation, NoLock, false);
    ListCell *cell;

    foreach(cell, get_rel_relkind(target) == RELKIND_PARTITIONED_TABLE
                      ? find_all_inheritors(target, NoLock, NULL)
                      : list_make1_oid(target))
    {
        LOCKTAG lock;

        SET_LOCKTAG_RELATION(lock, MyDatabaseId, lfirst_oid(cell));
        if (!LOCK_IS_HELD(&lock, RowExclusiveLock))
            continue;

        Relation table = relation_open(lfirst_oid(cell), NoLock);

        heap_is_intercepted(table);
        relation_close(table, NoLock);
    }
}

static bool
opens_block(const Node *command)
{
    const TransactionStmt *control = (const TransactionStmt *) command;

    return IsA(command, TransactionStmt) &&
           (control->kind == TRANS_STMT_BEGIN || control->kind == TRANS_STMT_START);
}

static const TransactionStmt *
ends_prepared(const Node *command)
{
    const TransactionStmt *control = (const TransactionStmt *) command;

    return IsA(command, TransactionStmt) && (control->kind == TRANS_STMT_COMMIT_PREPARED ||
                                             control->kind == TRANS_STMT_ROLLBACK_PREPARED)
               ? control
               : NULL;
}

static void
notice_drop(const Node *command)
{
    if (unlikely(IsA(command, DropdbStmt)))
        follow_note_drop((const DropdbStmt *) command);
}

static void
before_utility(const Node *command)
{
    const TransactionStmt *control = (const TransactionStmt *) command;

    if (unlikely(!IsA(command, TransactionStmt)))
        notice_drop(command);
    else if (unlikely(control->kind == TRANS_STMT_PREPARE))
        transaction_note_gid(control->gid);
    IN_SEARCH(utility(command));
    AT_POINT(before_tables(command));
    if (unlikely(ends_prepared(command)))
        log_reserve_end();
}

/* Most statements may have been freed by now, so "command" is looked at only by its type. */
static void
after_utility(RunningStatement *statement, const Node *command)
{
    const TransactionStmt *control =
        statement->utility == T_TransactionStmt ? ends_prepared(command) : NULL;
    const CopyStmt *copy = statement->utility == T_CopyStmt ? (const CopyStmt *) command : NULL;

    if (unlikely(control))
    {
        StringInfo tail = log_scratch_tail();
        EndEvent event = {.outcome = control->kind == TRANS_STMT_COMMIT_PREPARED ? OUTCOME_COMMITTED
                                                                                 : OUTCOME_ABORTED};

        tail_put_string(tail, control->gid, strlen(control->gid));
        log_write(EVENT_END_PREPARED, &event, tail);
    }
    if (!recording_is_on())
        return;
    if (copy && copy->relation && copy->is_from)
        check_copy_from(copy);
    else if (copy && copy->relation)
        log_copy_to(statement, copy);
    utility_log_truncations();
}

/* The ROLLBACK of a failed block comes after its transaction has ended. */
static bool
is_worth_recording(ProcessUtilityContext context)
{
    return transaction_is_recorded() && context != PROCESS_UTILITY_SUBCOMMAND &&
           (!IsAbortedTransactionBlockState() || transaction_is_logged());
}

static USUAL void
on_utility(PlannedStmt *plan, const char *source, bool read_only, ProcessUtilityContext context,
           ParamListInfo parameters, QueryEnvironment *environment, DestReceiver *destination,
           QueryCompletion *completion)
{
    if (!is_worth_recording(context))
    {
        notice_drop(plan->utilityStmt);
        if (!recording_is_on() && ActiveSnapshotSet())
            transaction_note_work();
        previous_utility(plan, source, read_only, context, parameters, environment, destination,
                         completion);
        return;
    }

    const Node *command = plan->utilityStmt;
    Utility utility = {.statement = {.source = source,
                                     .location = plan->stmt_location,
                                     .length = plan->stmt_len,
                                     .utility = nodeTag(command),
                                     .opens_block = opens_block(command),
                                     .snapshot = ActiveSnapshotSet() ? GetActiveSnapshot() : NULL,
                                     .parameters = parameters,
                                     .memory = CurrentMemoryContext}};

    heap_intercept();
    utility_log_truncations();
    statement_begin(&utility.statement);
    statement_enter(&utility.statement);
    PG_TRY();
    {
        before_utility(command);
        previous_utility(plan, source, read_only, context, parameters, environment, destination,
                         completion);
        after_utility(&utility.statement, command);
    }
    PG_CATCH();
    {
        error_log_caught(&utility.statement);
        statement_leave(&utility.statement);
        PG_RE_THROW();
    }
    PG_END_TRY();
    Assert(running_statement == &utility.statement);
    statement_leave(&utility.statement);
    AT_POINT(statement_ends(&utility.statement, false));
}

void
utility_init(void)
{
    previous_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = on_utility;
    previous_object_access = object_access_hook;
    object_access_hook = on_object_access;
}

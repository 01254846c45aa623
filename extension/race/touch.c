#include "postgres.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_largeobject_d.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"

#include "capture/transaction.h"
#include "hot.h"
#include "race/client.h"
#include "race/hold.h"
#include "race/lasting.h"
#include "race/touch.h"
#include "search/effect.h"

static ExecutorStart_hook_type previous_start;
static ProcessUtility_hook_type previous_utility;
static object_access_hook_type previous_object_access;

static void
note_step(void)
{
    entry.flags |= ENTRY_STEP;
    message.has_worked = true;
}

static void
add_table(TableSet *set, Oid table)
{
    for (int i = 0; i < Min(set->count, MAX_ENTRY_TABLES); i++)
        if (set->tables[i] == table)
            return;
    if (set->count++ < MAX_ENTRY_TABLES)
        set->tables[set->count - 1] = table;
}

static void
note_lasting(const char *what)
{
    entry.flags |= ENTRY_LASTING;
    if (is_raced() && !message.is_real)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("isolate race refuses %s, which it could not undo", what)));
}

static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
    if (previous_object_access)
        previous_object_access(access, class, object, part, argument);

    /* The trigger lo_manage drops one with no call that the executor sees. */
    if (board && session_is_recorded &&
        (access == OAT_FUNCTION_EXECUTE ? function_is_lasting(object)
                                        : access == OAT_DROP && class == LargeObjectRelationId))
    {
        /* A driver may call it with no statement. */
        if (!is_open())
            begin_message("");
        note_lasting("a write to a large object");
    }
    if (access == OAT_FUNCTION_EXECUTE && is_open() &&
        (effects_of_function(object) & EFFECT_ADVISORY))
    {
        note_step();
        transaction.has_lock = true;
    }
    if (access == OAT_FUNCTION_EXECUTE && board &&
        (object == F_NEXTVAL || object == F_SETVAL_REGCLASS_INT8 ||
         object == F_SETVAL_REGCLASS_INT8_BOOL))
    {
        transaction.may_draw = true;
        if (!is_raced() || (entry.read.count == 0 && is_from_stranger()))
            transaction.drawer = DRAWER_OTHER;
        else if (entry.read.count == 0)
            transaction.drawer = Max(transaction.drawer, DRAWER_RESERVER);
    }
}

static const Author *
on_write(Oid table, bool inserts)
{
    transaction.may_draw = true;
    claim_message();
    if (is_open())
    {
        add_table(&entry.written, table);
        note_step();
    }
    if (is_raced())
    {
        own_slot()->has_writes = true;
        transaction.author =
            (Author){message.is_real ? -entry.number : entry.number, entry.client,
                     is_from_stranger(), client_is_worker(entry.client), entry.shape};
        return &transaction.author;
    }
    transaction.is_foreign |= !transaction.polls;
    transaction.drawer = DRAWER_OTHER;
    if (!inserts && !board_was_entered)
        board_note_foreign_change(table);
    return NULL;
}

static void
on_transaction_event(XactEvent event, void *unused)
{
    if (is_raced() && transaction_has_effect())
        note_step();
    if (board && transaction.may_draw && !board_was_entered &&
        (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE ||
         event == XACT_EVENT_ABORT))
        sequences_note_draws(
            transaction.drawer,
            event != XACT_EVENT_ABORT && transaction.author.entry ? &transaction.author : NULL);
    if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT && event != XACT_EVENT_PREPARE)
        return;
    memset(&transaction, 0, sizeof(transaction));
    if (board)
        own_slot()->has_writes = false;
}

/* A backend that never meets a race is left as it was.  Returns whether it serves a client. */
static UNUSUAL bool
intercept(void)
{
    static bool is_done;

    if (is_done || MyBackendType != B_BACKEND)
        return is_done;
    undo_intercept(on_write);
    hold_intercept();
    previous_object_access = object_access_hook;
    object_access_hook = on_object_access;
    RegisterXactCallback(on_transaction_event, NULL);
    return is_done = true;
}

static bool
is_users_table(const RangeTblEntry *table)
{
    return table->rtekind == RTE_RELATION && table->relid >= FirstNormalObjectId &&
           table->relkind != RELKIND_COMPOSITE_TYPE && table->relkind != RELKIND_VIEW;
}

/* Its partitions are listed too, which those of an INSERT's target are not. */
static bool
is_expanded(const RangeTblEntry *table)
{
    return table->relkind == RELKIND_PARTITIONED_TABLE && table->inh;
}

static UNUSUAL void
note_plan(const PlannedStmt *plan)
{
    ListCell *cell;

    foreach(cell, plan->rtable)
        if (is_users_table(lfirst(cell)))
        {
            claim_message();
            add_table(&entry.read, lfirst_node(RangeTblEntry, cell)->relid);
            note_step();
            (void) is_from_stranger();
            message.scans += !InNoForceRLSOperation() && !is_expanded(lfirst(cell));
        }

    /* It looks for a row in the table to which it may then add one. */
    message.scans += plan->commandType == CMD_MERGE;
    foreach(cell, plan->resultRelations)
        if (((RangeTblEntry *) list_nth(plan->rtable, lfirst_int(cell) - 1))->relkind ==
            RELKIND_FOREIGN_TABLE)
            note_lasting("a write to a foreign table");
}

static USUAL void
on_start(QueryDesc *query, int flags)
{
    if (unlikely(board_refresh()) && intercept() && follow_statement(query->params))
        note_plan(query->plannedstmt);
    if (unlikely(sequences_are_cached))
        sequences_check_cache();
    previous_start(query, flags);
}

static UNUSUAL void
note_utility(Node *command)
{
    const TransactionStmt *control = (const TransactionStmt *) command;

    if (IsA(command, LockStmt))
        transaction.has_lock = true;
    if (IsA(command, LockStmt) || IsA(command, CopyStmt))
        note_step();

    /* Rolling back to a savepoint lets go of locks. */
    if (IsA(command, TransactionStmt) && control->kind == TRANS_STMT_ROLLBACK_TO &&
        transaction_has_effect())
        note_step();
    if (utility_is_lasting(command))
        note_lasting(GetCommandTagName(CreateCommandTag(command)));
}

static USUAL void
on_utility(PlannedStmt *plan, const char *source, bool read_only, ProcessUtilityContext context,
           ParamListInfo parameters, QueryEnvironment *environment, DestReceiver *destination,
           QueryCompletion *completion)
{
    if (unlikely(board_refresh()) && intercept() && context != PROCESS_UTILITY_SUBCOMMAND &&
        follow_statement(parameters))
        note_utility(plan->utilityStmt);
    if (unlikely(sequences_are_cached))
        sequences_check_cache();
    previous_utility(plan, source, read_only, context, parameters, environment, destination,
                     completion);
}

void
touch_init(void)
{
    previous_start = ExecutorStart_hook;
    ExecutorStart_hook = on_start;
    previous_utility = ProcessUtility_hook;
    ProcessUtility_hook = on_utility;
    Assert(previous_start && previous_utility);
}

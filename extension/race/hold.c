/*
 * A client sends its next statement only when it has seen ReadyForQuery.  Holding that
 * back holds the application, whatever its driver or pooler, before the next statement
 * takes a snapshot or a lock.  Only a step is held: a message that touched a user's table
 * or an advisory lock, that waited, or that ended a transaction which had.
 *
 * A message can be more than one step.  It also pauses after each plan that a function
 * or a string of statements runs, before the next takes its snapshot; and before an
 * implicit commit, unless all that it did was to write one row.
 *
 * The server flushes an error before ReadyForQuery, and some drivers act on it at once.
 * So that flush is dropped, unless the client may be waiting for it before it sends Sync.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_largeobject_d.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "capture/hooks.h"
#include "capture/running.h"
#include "capture/transaction.h"
#include "compat.h"
#include "explain/normalise.h"
#include "hot.h"
#include "race/board.h"
#include "race/client.h"
#include "race/hold.h"
#include "race/lasting.h"
#include "race/sequence.h"
#include "race/undo.h"
#include "race/wire.h"
#include "search/effect.h"

#define MAX_SQL 8192
#define MAX_PARAMETER 1024
#define LEASE_CHECK_MILLISECONDS 50

static ExecutorStart_hook_type previous_start;
static ExecutorFinish_hook_type previous_finish;
static ProcessUtility_hook_type previous_utility;
static object_access_hook_type previous_object_access;
static const WireMethods *socket_methods;

/* What the backend is serving, up to its ReadyForQuery. */
static struct
{
    const Board *board; /* on which it began; NULL if there is no message */
    int latest;         /* where its latest statement starts in "sql" */
    bool is_real;
    bool is_probed;
    bool is_simple; /* it came as a Query, so ReadyForQuery is sure to follow */
    bool keeps_error;
    int scans; /* of users' tables, aside from those for foreign keys */
    int deadlock_timeout;
    bool is_impatient;
    char sql[MAX_SQL];
    char parameters[MAX_SQL];
} message;

static Entry entry;

static void begin_message(const char *sql);
static void note_lasting(const char *what);

static struct
{
    bool is_foreign;
    bool is_probed;
    bool has_lock; /* that takes no transaction id */
    bool may_draw;
    Drawer drawer;
    Author author; /* of its latest write that was logged */
} transaction;

static Slot *
own_slot(void)
{
    return &board->slots[GetNumberFromPGProc(MyProc)];
}

static bool
is_open(void)
{
    return board && message.board == board;
}

static bool
is_raced(void)
{
    return is_open() && entry.side != NO_SIDE;
}

static bool
may_hold(void)
{
    return is_raced() && (board->mode & TURN_HOLDS) && !board_lease_has_run_out();
}

/* To be asked when the message first does anything that matters. */
static bool
is_from_stranger(void)
{
    if (is_raced() && client_is_stranger(entry.client, entry.side))
        entry.flags |= ENTRY_STRANGER;
    return entry.flags & ENTRY_STRANGER;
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
append_clipped(char *buffer, const char *text)
{
    int used = (int) strlen(buffer);

    strlcpy(buffer + used, text, pg_mbcliplen(text, (int) strlen(text), MAX_SQL - used - 1) + 1);
}

/* Interrupts are left pending, since this may be in the midst of sending a message. */
static void
sleep_a_little(void)
{
    (void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                     LEASE_CHECK_MILLISECONDS, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
}

/* If a request then waits, it has sent what was taken for a poller's statement. */
static void
hold_poller(void)
{
    while (board->mover != NO_SIDE && GetCurrentTimestamp() < board->probe_end &&
           !board_lease_has_run_out() && !ProcDiePending)
        sleep_a_little();
    SetLatch(MyLatch);
}

static void
stop(SlotState state)
{
    Slot *slot = own_slot();

    pg_atomic_write_u64(&board->last_shape, entry.shape);
    pg_atomic_fetch_add_u32(&board->steps, 1);
    board_set_state(slot, state);
    while (pg_atomic_read_u32(&slot->state) == state && may_hold() && !ProcDiePending &&
           !(state == SLOT_PAUSED && QueryCancelPending))
        sleep_a_little();
    board_set_state(slot, state == SLOT_PAUSED ? SLOT_RUNNING : SLOT_IDLE);

    /* The server may have set it for a notification. */
    SetLatch(MyLatch);
}

/* The first to wait keeps its own timer, so that the one who closes a deadlock is its victim. */
static void
follow_patience(void)
{
    if (message.is_impatient || !(board->mode & TURN_IMPATIENT))
        return;
    message.is_impatient = true;
    message.deadlock_timeout = DeadlockTimeout;
    DeadlockTimeout = 1;
}

static void
pause_message(void)
{
    if (!may_hold())
        return;
    stop(SLOT_PAUSED);
    follow_patience();
}

static void
end_message(void)
{
    if (message.is_impatient && DeadlockTimeout == 1)
        DeadlockTimeout = message.deadlock_timeout;
    if (is_raced() && own_slot()->waited)
        entry.flags |= ENTRY_WAITED | ENTRY_STEP;
    if (entry.flags & ENTRY_STEP)
        (void) is_from_stranger();
    if (is_raced() || (is_open() && (entry.flags & ENTRY_STEP)))
    {
        entry.last_turn = board->turn;
        board_add_entry(&entry, message.sql, message.parameters);
    }
    if (board)
        own_slot()->waited = false;
    if (is_raced() && (entry.flags & ENTRY_STEP))
    {
        pg_atomic_write_u64(&board->last_activity, GetCurrentTimestamp());
        stop(SLOT_HELD);
    }
    else if (board && pg_atomic_read_u32(&own_slot()->state) != SLOT_IDLE)
        board_set_state(own_slot(), SLOT_IDLE);
    if (is_open() && message.is_probed && !IsTransactionOrTransactionBlock())
        hold_poller();
    imposed_step = 0;
    imposed_session = NULL;
    message.board = NULL;
    message.is_impatient = message.keeps_error = false;
}

/* An ErrorResponse is a list of fields, each a letter and a string. */
static const char *
error_field(const char *fields, size_t length, char letter)
{
    for (const char *at = fields; at < fields + length && *at; at += strlen(at) + 1)
        if (*at == letter)
            return at + 1;
    return "";
}

static int
on_put(char type, const char *bytes, size_t length)
{
    if (type == 'E' && is_open() &&
        strcmp(error_field(bytes, length, PG_DIAG_SEVERITY_NONLOCALIZED), "ERROR") == 0)
    {
        strlcpy(entry.sqlstate, error_field(bytes, length, PG_DIAG_SQLSTATE),
                sizeof(entry.sqlstate));
        message.keeps_error = may_hold() && (message.is_simple || wire_sync_is_next());
    }
    if (type == 'Z' && (board || message.board))
        end_message();
    return socket_methods->putmessage(type, bytes, length);
}

static int
on_flush(void)
{
    return message.keeps_error && !ProcDiePending ? 0 : socket_methods->flush();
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
        entry.flags |= ENTRY_STEP;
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
    if (is_open())
    {
        add_table(&entry.written, table);
        entry.flags |= ENTRY_STEP;
    }
    if (is_raced())
    {
        own_slot()->has_writes = true;
        transaction.author = (Author){message.is_real ? -entry.number : entry.number, entry.client,
                                      is_from_stranger()};
        return &transaction.author;
    }
    transaction.is_foreign = true;
    transaction.drawer = DRAWER_OTHER;
    if (!inserts && !board_was_entered)
        board_note_foreign_change(table);
    return NULL;
}

static void
on_transaction_event(XactEvent event, void *unused)
{
    bool has_effect = transaction.has_lock || TransactionIdIsValid(GetTopTransactionIdIfAny());

    if (is_raced() && has_effect)
        entry.flags |= ENTRY_STEP;
    if (event == XACT_EVENT_PRE_COMMIT && is_raced() && has_effect && !IsTransactionBlock() &&
        (message.scans > 1 || (entry.flags & ENTRY_MANY_ROWS) ||
         (message.scans > 0 && transaction.has_lock)))
        pause_message();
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

/* A backend that never meets a race is left as it was. */
static void
intercept(void)
{
    static WireMethods methods;

    undo_intercept(on_write);
    if (socket_methods)
        return;
    socket_methods = PqCommMethods;
    methods = *socket_methods;
    methods.putmessage = on_put;
    methods.flush = on_flush;
    PqCommMethods = &methods;
    previous_object_access = object_access_hook;
    object_access_hook = on_object_access;
    RegisterXactCallback(on_transaction_event, NULL);
}

static int
side_of_message(void)
{
    /* The conductor has found it waiting in the parser, where there is no hook. */
    if (own_slot()->waited)
        return own_slot()->side;
    transaction.is_probed |= entry.shape == board->probed_shape;
    transaction.is_foreign |= board_passes(entry.shape) && !own_slot()->has_writes;
    return transaction.is_foreign || board_is_abandoned() ? NO_SIDE : board->mover;
}

static bool
side_is_busy(int side)
{
    for (int i = 0; i < MaxBackends; i++)
        if (board->slots[i].side == side && &board->slots[i] != own_slot() &&
            pg_atomic_read_u32(&board->slots[i].state) != SLOT_IDLE)
            return true;
    return false;
}

static void
begin_message(const char *sql)
{
    static const char *const names[ALL_SIDES] = {"A", "B", "check"};

    entry = (Entry){
        .number = (int32) pg_atomic_add_fetch_u32(&board->numbers, 1),
        .pid = MyProcPid,
        .first_turn = board->turn,
        .shape = sql_hash(sql_normalise(sql), sql_hash(application_name, GetSessionUserId())),
        .client = client_identify()};
    entry.side = side_of_message();
    message.board = board;
    message.is_real = board->mode & TURN_REAL;
    message.is_probed = transaction.is_probed && entry.side == NO_SIDE;
    message.scans = 0;
    message.sql[0] = message.parameters[0] = '\0';
    own_slot()->pid = MyProcPid;
    own_slot()->side = entry.side;
    if (!is_raced())
        return;
    if (side_is_busy(entry.side))
        entry.flags |= ENTRY_OVERLAPPED;
    board_set_state(own_slot(), SLOT_RUNNING);
    follow_patience();
    imposed_step = board->turn;
    imposed_session = names[entry.side];
}

/* Returns whether the statement is followed.  A pipeline has several in one message. */
static UNUSUAL bool
follow_statement(ParamListInfo parameters)
{
    if (MyBackendType != B_BACKEND)
        return false;
    intercept();
    if (!session_is_recorded || !debug_query_string)
        return is_open();
    if (is_open() && strncmp(message.sql + message.latest, debug_query_string, MAX_SQL / 2) == 0)
        return true;
    if (is_open() && !(entry.flags & ENTRY_STEP))
        end_message();
    if (is_open())
        append_clipped(message.sql, "; ");
    else
        begin_message(debug_query_string);
    message.latest = (int) strlen(message.sql);
    append_clipped(message.sql, debug_query_string);

    const char *values =
        parameters && parameters->numParams > 0 && message.parameters[0] == '\0' && is_raced()
            ? BuildParamLogString(parameters, NULL, MAX_PARAMETER)
            : NULL;

    append_clipped(message.parameters, values ? values : "");

    /* Only a Query's portal is hidden from pg_cursors. */
    message.is_simple = ActivePortal && !ActivePortal->visible;
    return true;
}

static void
note_lasting(const char *what)
{
    entry.flags |= ENTRY_LASTING;
    if (is_raced() && !message.is_real)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("isolate race refuses %s, which it could not undo", what)));
}

static bool
is_users_table(const RangeTblEntry *table)
{
    return table->rtekind == RTE_RELATION && table->relid >= FirstNormalObjectId &&
           table->relkind != RELKIND_COMPOSITE_TYPE && table->relkind != RELKIND_VIEW;
}

static UNUSUAL void
note_plan(const PlannedStmt *plan)
{
    ListCell *cell;

    foreach(cell, plan->rtable)
        if (is_users_table(lfirst(cell)))
        {
            add_table(&entry.read, lfirst_node(RangeTblEntry, cell)->relid);
            entry.flags |= ENTRY_STEP;
            (void) is_from_stranger();
            message.scans += !InNoForceRLSOperation();
        }
    foreach(cell, plan->resultRelations)
        if (((RangeTblEntry *) list_nth(plan->rtable, lfirst_int(cell) - 1))->relkind ==
            RELKIND_FOREIGN_TABLE)
            note_lasting("a write to a foreign table");
}

static USUAL void
on_start(QueryDesc *query, int flags)
{
    if (unlikely(board_refresh()) && follow_statement(query->params))
        note_plan(query->plannedstmt);
    if (unlikely(sequences_are_cached))
        sequences_check_cache();
    previous_start(query, flags);
}

static bool
more_statements_follow(const QueryDesc *query)
{
    const PlannedStmt *plan = query->plannedstmt;

    if (query->sourceText != debug_query_string || plan->stmt_location < 0 || plan->stmt_len <= 0)
        return false;

    const char *rest = debug_query_string + plan->stmt_location + plan->stmt_len;

    return sql_normalise(rest + (*rest == ';'))[0] != '\0';
}

static UNUSUAL void
after_plan(const QueryDesc *query)
{
    bool touches = false;
    ListCell *cell;

    foreach(cell, query->plannedstmt->rtable)
        touches |= is_users_table(lfirst(cell));
    if (!touches || InNoForceRLSOperation())
        return;
    if (query->operation != CMD_SELECT && query->estate->es_processed > 1)
        entry.flags |= ENTRY_MANY_ROWS;
    if (running_statement || more_statements_follow(query))
        pause_message();
}

static USUAL void
on_finish(QueryDesc *query)
{
    previous_finish(query);
    if (unlikely(is_raced()))
        after_plan(query);
}

static UNUSUAL void
note_utility(Node *command)
{
    const TransactionStmt *control = (const TransactionStmt *) command;

    if (IsA(command, LockStmt))
        transaction.has_lock = true;
    if (IsA(command, LockStmt) || IsA(command, CopyStmt))
        entry.flags |= ENTRY_STEP;

    /* Rolling back to a savepoint lets go of locks. */
    if (IsA(command, TransactionStmt) && control->kind == TRANS_STMT_ROLLBACK_TO &&
        (transaction.has_lock || TransactionIdIsValid(GetTopTransactionIdIfAny())))
        entry.flags |= ENTRY_STEP;
    if (utility_is_lasting(command))
        note_lasting(GetCommandTagName(CreateCommandTag(command)));
}

static USUAL void
on_utility(PlannedStmt *plan, const char *source, bool read_only, ProcessUtilityContext context,
           ParamListInfo parameters, QueryEnvironment *environment, DestReceiver *destination,
           QueryCompletion *completion)
{
    if (unlikely(board_refresh()) && context != PROCESS_UTILITY_SUBCOMMAND &&
        follow_statement(parameters))
        note_utility(plan->utilityStmt);
    if (unlikely(sequences_are_cached))
        sequences_check_cache();
    previous_utility(plan, source, read_only, context, parameters, environment, destination,
                     completion);
}

void
hold_init(void)
{
    previous_start = ExecutorStart_hook;
    ExecutorStart_hook = on_start;
    previous_finish = ExecutorFinish_hook;
    ExecutorFinish_hook = on_finish;
    previous_utility = ProcessUtility_hook;
    ProcessUtility_hook = on_utility;
    Assert(previous_start && previous_finish && previous_utility);
}

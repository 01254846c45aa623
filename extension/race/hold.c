/*
 * A client sends its next statement only when it has seen ReadyForQuery.  Holding that
 * back holds the application, whatever its driver or pooler, before the next statement
 * takes a snapshot or a lock.  Only a step is held: a message that touched a user's table
 * or an advisory lock, that waited, or that ended a transaction which had.
 *
 * A message can be more than one step, since it pauses at some of the points that
 * search/pause.c counts.  It does so after each statement of a function, a string or a
 * pipeline; before an implicit commit, unless all that it did was to lock or write one row, and no
 * run has shown that the other could feel that; and, in a turn that asks for it, between rows.
 *
 * The server flushes an error before ReadyForQuery, and some drivers act on it at once.
 * So that flush is dropped, unless the client may be waiting for it before it sends Sync.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "capture/hooks.h"
#include "capture/transaction.h"
#include "explain/normalise.h"
#include "hot.h"
#include "log/locktable.h"
#include "race/client.h"
#include "race/hold.h"
#include "race/wire.h"
#include "search/pause.h"

#define MAX_PARAMETER 1024
#define LEASE_CHECK_MILLISECONDS 50

static const WireMethods *socket_methods;

Message message;
Entry entry;
TransactionNotes transaction;

bool
is_from_stranger(void)
{
    if (is_raced() && client_is_stranger(entry.client, entry.side))
        entry.flags |= ENTRY_STRANGER;
    return entry.flags & ENTRY_STRANGER;
}

static bool
may_hold(void)
{
    return is_raced() && (board->mode & TURN_HOLDS) && !board_lease_has_run_out();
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

    /* If the conductor has let it go, there is no news to wake that for. */
    if (pg_atomic_read_u32(&slot->state) == state)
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

static int32
pause_message(void)
{
    if (!may_hold())
        return 0;
    stop(SLOT_PAUSED);
    follow_patience();
    return board->turn;
}

static void
end_message(void)
{
    if (message.is_impatient && DeadlockTimeout == 1)
        DeadlockTimeout = message.deadlock_timeout;
    if (is_raced() && own_slot()->waited)
        entry.flags |= ENTRY_WAITED | ENTRY_STEP;
    if (is_open() && IsTransactionOrTransactionBlock())
        entry.flags |= ENTRY_IN_BLOCK;
    if (is_raced() && (transaction_has_effect() || locktable_holds_advisory()))
        entry.flags |= ENTRY_HOLDING;
    if (entry.flags & ENTRY_STEP)
        (void) is_from_stranger();
    if (is_open() && !is_raced() && (entry.flags & ENTRY_STEP))
        client_note_worker(entry.client);
    if (is_raced() || (is_open() && (entry.flags & ENTRY_STEP)))
    {
        entry.last_turn = board->turn;
        board_add_entry(&entry, message.sql, message.parameters);
    }
    if (board)
        own_slot()->waited = false;
    if (is_raced() && (entry.flags & ENTRY_STEP))
    {
        if (!is_from_stranger())
            pg_atomic_write_u64(&board->last_activity, GetCurrentTimestamp());
        stop(SLOT_HELD);
    }
    else if (board && pg_atomic_read_u32(&own_slot()->state) != SLOT_IDLE)
        board_set_state(own_slot(), SLOT_IDLE);
    if (is_open() && message.is_probed && !(entry.flags & ENTRY_IN_BLOCK))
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
        message.keeps_error = may_hold() && (message.is_simple || wire_next_type() == 'S');
    }

    /* A bare Parse that waited for a table is a step, or its Execute would come in another's turn.
     */
    if (type == 'Z' && board && !is_open() && own_slot()->waited)
        begin_message("");
    if (type == 'Z' && (board || message.board))
        end_message();
    return socket_methods->putmessage(type, bytes, length);
}

static int
on_flush(void)
{
    return message.keeps_error && !ProcDiePending ? 0 : socket_methods->flush();
}

static bool
is_from_client(const RunningStatement *statement)
{
    return !running_statement && debug_query_string &&
           strcmp(statement->source, debug_query_string) == 0;
}

static bool
more_statements_follow(const RunningStatement *statement)
{
    if (!message.is_simple)
        return wire_next_type() == 'P' || wire_next_type() == 'B';
    if (statement->location < 0 || statement->length <= 0)
        return false;

    const char *rest = statement->source + statement->location + statement->length;

    return sql_normalise(rest + (*rest == ';'))[0] != '\0';
}

/* The last of a string's statements is in a block, though the string may not have begun one. */
static bool
commit_could_be_felt(const RunningStatement *statement)
{
    return (!IsTransactionBlock() || statement->location > 0) && transaction_has_effect() &&
           (message.scans > 1 || (entry.flags & ENTRY_MANY_ROWS) ||
            (message.scans > 0 && (transaction.has_lock || (board->mode & TURN_ALL_COMMITS))));
}

static int32
on_point(const RunningStatement *statement, PointKind kind)
{
    if (!is_raced())
        return 0;
    if (kind == POINT_BEFORE_ROW && !InNoForceRLSOperation() && message.rows++ > 0)
    {
        entry.flags |= ENTRY_MANY_ROWS;
        if (board->mode & TURN_ONE_ROW)
            return pause_message();
    }
    if (kind == POINT_AFTER_STATEMENT && message.has_worked &&
        (!is_from_client(statement) || more_statements_follow(statement) ||
         commit_could_be_felt(statement)))
    {
        message.has_worked = false;
        return pause_message();
    }
    return 0;
}

void
hold_intercept(void)
{
    static WireMethods methods;

    socket_methods = PqCommMethods;
    methods = *socket_methods;
    methods.putmessage = on_put;
    methods.flush = on_flush;
    PqCommMethods = &methods;
    raced_point = on_point;
}

/* What names no table, such as a COMMIT, follows the statement before it. */
static int
side_of_message(void)
{
    /* The conductor has found it waiting in the parser, where there is no hook. */
    if (own_slot()->waited)
        return own_slot()->side;
    return transaction.is_foreign || transaction.polls || board_is_abandoned() ? NO_SIDE
                                                                               : board->mover;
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

/* The name is the one given at login: a pooler leaves one client's SET for the next to find. */
static uint64
shape_of(const char *sql)
{
    const char *name = GetConfigOptionResetString("application_name");

    return sql_hash(sql_normalise(sql), sql_hash(name ? name : "", GetSessionUserId()));
}

static void
take_side(void)
{
    static const char *const names[ALL_SIDES] = {"A", "B", "check"};

    entry.side = side_of_message();
    message.is_real = board->mode & TURN_REAL;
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

void
begin_message(const char *sql)
{
    entry = (Entry){.number = (int32) pg_atomic_add_fetch_u32(&board->numbers, 1),
                    .pid = MyProcPid,
                    .first_turn = board->turn,
                    .shape = shape_of(sql),
                    .client = client_identify()};
    message.board = board;
    message.is_passed = board_passes(entry.shape) && !own_slot()->has_writes;
    transaction.polls |= message.is_passed;
    transaction.is_foreign |= message.is_passed && board->mover == NO_SIDE;
    transaction.is_probed |= message.is_passed && entry.shape == board->probed_shape;
    message.is_probed = transaction.is_probed;
    message.has_worked = false;
    message.scans = message.rows = 0;
    message.sql[0] = message.parameters[0] = '\0';
    own_slot()->pid = MyProcPid;
    take_side();
}

void
claim_message(void)
{
    if (!is_open() || is_raced() || message.is_passed || !transaction.polls)
        return;
    transaction.polls = false;
    take_side();
}

UNUSUAL bool
follow_statement(ParamListInfo parameters)
{
    if (!session_is_recorded || !debug_query_string)
        return is_open();
    if (is_open() && strncmp(message.sql + message.latest, debug_query_string, MAX_SQL / 2) == 0)
        return true;
    if (is_open() && (message.is_passed || !(entry.flags & ENTRY_STEP)))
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

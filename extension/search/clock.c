/*
 * The clock is a counter that a search's sessions share, and that only they move:
 *
 * - a step that begins a transaction moves it to the next millisecond;
 * - any other step, and each reading, to the next ten microseconds;
 * - a sleep or a timeout, by its length.
 *
 * So times come in the order in which a real clock would give them, and now() does not
 * depend on where other steps fall between the beginnings.  What is no step, such as an
 * invariant, sees the clock and does not move it.  The set-up comes before the recording, so
 * it has a counter in its own backend, which the client starts and reads as isolate.clock.
 *
 * The server's timers need the real time, so that is left alone.  Instead the transaction's
 * start time is overwritten before anything can read it, and the functions that read another
 * time are replaced.  No hook comes before a statement's analysis, which turns 'now' into
 * a value, so the input functions of times are wrapped as well.
 *
 * Outside a search, a message can name its transaction's start time.  That is how a recorded
 * example is replayed at the times that it had.
 *
 * Locks: the clock's spinlock protects all of it.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "parser/analyze.h"
#include "plpgsql.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "capture/statement.h"
#include "compat.h"
#include "log/recording.h"
#include "search/builtin.h"
#include "search/clock.h"

#define USECS_PER_MSEC 1000
#define TRANSACTION_TICK USECS_PER_MSEC
#define SMALL_TICK 10

static post_parse_analyze_hook_type previous_analyze;
static emit_log_hook_type previous_emit_log;

static char *set_up_start; /* microseconds since 1970 */
static Clock set_up_clock; /* its time is 0 unless this backend runs a search's set-up */

static TimestampTz message_arrived; /* by the real clock */
static TimestampTz message_time;
static LocalTransactionId stamped;

static Clock *
current_clock(void)
{
    if (IsParallelWorker())
        return NULL;
    if (set_up_clock.time != 0)
        return &set_up_clock;
    return recording_is_searched() ? &recording->search_clock : NULL;
}

bool
clock_is_on(void)
{
    return current_clock() != NULL;
}

static bool
moves(const Clock *clock)
{
    return clock == &set_up_clock || (clock && statement_current_step() != 0);
}

static TimestampTz
after(TimestampTz time, int64 tick)
{
    return (time / tick + 1) * tick;
}

static TimestampTz
advance(Clock *clock, int64 tick)
{
    bool moving = moves(clock);

    SpinLockAcquire(&clock->lock);
    TimestampTz time = after(clock->time, tick);

    if (moving)
        clock->time = time;
    SpinLockRelease(&clock->lock);
    return time;
}

static void
let_pass(int64 microseconds)
{
    Clock *clock = current_clock();

    if (!moves(clock))
        return;
    SpinLockAcquire(&clock->lock);
    clock->time += microseconds;
    SpinLockRelease(&clock->lock);
}

/*
 * A message can wait for a table's lock before any hook has seen it.  It arrived before
 * those that were served meanwhile, so it gets a time just before the first of them.
 */
static TimestampTz
time_of_message(Clock *clock, TimestampTz arrived, int64 tick)
{
    if (!moves(clock) || clock == &set_up_clock || clock->narrivals == MAX_ARRIVALS)
        return advance(clock, tick);

    SpinLockAcquire(&clock->lock);
    Arrival *end = &clock->arrivals[clock->narrivals++];
    Arrival *next = end;
    Arrival own = {arrived, clock->time, after(clock->time, tick)};

    for (; next > clock->arrivals && next[-1].real > arrived; next--)
        next[0] = next[-1];
    if (next == end)
        clock->time = own.time;
    else
    {
        own.previous = next[1].previous;
        own.time = next[1].previous = own.previous + (next[1].time - own.previous) / 2;
    }
    *next = own;
    SpinLockRelease(&clock->lock);
    return own.time;
}

/* The server lets only a parallel worker do this, if it was built with assertions. */
static void
set_transaction_start(TimestampTz time)
{
    ParallelWorkerNumber = 0;
    SetParallelStartTimestamps(time, GetCurrentStatementStartTimestamp());
    ParallelWorkerNumber = -1;
}

static void
take_named_start(void)
{
    const char *tag = debug_query_string ? strstr(debug_query_string, START_TIME_TAG) : NULL;

    if (tag && !IsParallelWorker())
        set_transaction_start(time_t_to_timestamptz(0) +
                              strtoi64(tag + strlen(START_TIME_TAG), NULL, 10));
}

/* Gives the message and the transaction their times, unless they have them. */
static void
catch_up(void)
{
    Clock *clock = current_clock();
    TimestampTz arrived = GetCurrentStatementStartTimestamp();

    if (!clock)
        take_named_start();
    if (!clock || !IsTransactionState())
        return;

    bool begins = stamped != PROC_LXID(MyProc);

    if (arrived != message_arrived)
        message_time = time_of_message(clock, arrived, begins ? TRANSACTION_TICK : SMALL_TICK);
    message_arrived = arrived;
    stamped = PROC_LXID(MyProc);

    /* Only after a procedure's COMMIT does a transaction not begin at its message's time. */
    if (begins)
        set_transaction_start(GetCurrentTransactionStartTimestamp() == arrived
                                  ? message_time
                                  : advance(clock, TRANSACTION_TICK));
}

TimestampTz
clock_read(void)
{
    catch_up();

    TimestampTz time = advance(current_clock(), SMALL_TICK);

    return Max(time, message_time);
}

void
clock_set(TimestampTz time)
{
    SpinLockInit(&recording->search_clock.lock);
    recording->search_clock.time = time;
    recording->search_clock.narrivals = 0;
}

static Datum
on_clock_timestamp(PG_FUNCTION_ARGS)
{
    return clock_is_on() ? TimestampTzGetDatum(clock_read()) : clock_timestamp(fcinfo);
}

static Datum
on_statement_timestamp(PG_FUNCTION_ARGS)
{
    catch_up();
    return clock_is_on() ? TimestampTzGetDatum(message_time) : statement_timestamp(fcinfo);
}

static Datum
on_timeofday(PG_FUNCTION_ARGS)
{
    if (!clock_is_on())
        return timeofday(fcinfo);
    return DirectFunctionCall2(timestamptz_to_char, TimestampTzGetDatum(clock_read()),
                               CStringGetTextDatum("Dy Mon DD HH24:MI:SS.US YYYY TZ"));
}

/* It sleeps in earnest too, for the sake of the timeouts that are running. */
static Datum
on_sleep(PG_FUNCTION_ARGS)
{
    Datum result = pg_sleep(fcinfo);

    if (PG_GETARG_FLOAT8(0) > 0)
        let_pass((int64) (PG_GETARG_FLOAT8(0) * USECS_PER_SEC));
    return result;
}

static Datum
on_time_input(PG_FUNCTION_ARGS)
{
    catch_up();
    switch (fcinfo->flinfo->fn_oid)
    {
        case F_DATE_IN:
            return date_in(fcinfo);
        case F_TIME_IN:
            return time_in(fcinfo);
        case F_TIMETZ_IN:
            return timetz_in(fcinfo);
        case F_TIMESTAMP_IN:
            return timestamp_in(fcinfo);
        default:
            return timestamptz_in(fcinfo);
    }
}

static void
on_analyze(ParseState *state, Query *query, JumbleState *jumble)
{
    /* An invariant's connection learns of the search here. */
    if (IsTransactionState() && !running_statement)
        (void) recording_refresh();
    catch_up();
    if (previous_analyze)
        previous_analyze(state, query, jumble);
}

static void
on_procedural_statement(PLpgSQL_execstate *state, PLpgSQL_stmt *statement)
{
    catch_up();
}

static void
on_emit_log(ErrorData *error)
{
    const char *id = error->elevel == ERROR && error->message_id ? error->message_id : "";

    if (strcmp(id, "canceling statement due to lock timeout") == 0)
        let_pass((int64) LockTimeout * USECS_PER_MSEC);
    else if (strcmp(id, "canceling statement due to statement timeout") == 0)
        let_pass((int64) StatementTimeout * USECS_PER_MSEC);
    if (previous_emit_log)
        previous_emit_log(error);
}

void
clock_install(void)
{
    static const Oid inputs[] = {F_DATE_IN, F_TIME_IN, F_TIMETZ_IN, F_TIMESTAMP_IN,
                                 F_TIMESTAMPTZ_IN};
    static PLpgSQL_plugin plugin = {.stmt_beg = on_procedural_statement};

    previous_analyze = post_parse_analyze_hook;
    post_parse_analyze_hook = on_analyze;
    previous_emit_log = emit_log_hook;
    emit_log_hook = on_emit_log;
    *find_rendezvous_variable("PLpgSQL_plugin") = &plugin;
    builtin_replace(F_CLOCK_TIMESTAMP, on_clock_timestamp);
    builtin_replace(F_STATEMENT_TIMESTAMP, on_statement_timestamp);
    builtin_replace(F_TIMEOFDAY, on_timeofday);
    builtin_replace(F_PG_SLEEP, on_sleep);
    for (Size i = 0; i < lengthof(inputs); i++)
        builtin_replace(inputs[i], on_time_input);
}

/* The clock goes on if the set-up resets its settings.  It takes "off" to stop it. */
static void
start_set_up(const char *start, void *unused)
{
    if (*start == '\0')
        return;
    SpinLockInit(&set_up_clock.lock);
    set_up_clock.time =
        strcmp(start, "off") == 0 ? 0 : time_t_to_timestamptz(0) + strtoi64(start, NULL, 10);
}

static const char *
show_set_up(void)
{
    static char text[MAXINT8LEN + 1];

    pg_lltoa(set_up_clock.time, text);
    return text;
}

void
clock_init(void)
{
    DefineCustomStringVariable("isolate.clock", "Starts the clock of a search's set-up.",
                               "It has no effect outside the isolate client's scratch databases.",
                               &set_up_start, "", PGC_USERSET, GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE,
                               NULL, start_set_up, show_set_up);
}

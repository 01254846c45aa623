/*
 * The server has no hook in a lock wait.  But with log_lock_waits it sends a message
 * after each deadlock check, and another when a checked wait ends.  Those two are
 * caught, and kept from the log, to move the backend's Pace along:
 *
 *     FREE --signal, check--> CHECKED --lock granted--> AT_GATE --observer--> FREE
 *
 * The observer makes only the last move.  A backend at the gate holds no lightweight
 * lock, and an interrupt opens the gate, so it can always be cancelled.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/wait_event.h"

#include "capture/hooks.h"
#include "capture/statement.h"
#include "log/recording.h"
#include "search/gate.h"

#define A_DAY_IN_MILLISECONDS (24 * 60 * 60 * 1000)
#define CLIENT_CHECK_MILLISECONDS 200

/* From libpq/libpq.h, which would need the headers of GSSAPI and OpenSSL. */
extern bool pq_check_connection(void);

static bool armed;

/* The session's own settings, while a search overrides them. */
static int own_deadlock_timeout;
static bool own_log_lock_waits;

static bool
is_paced(void)
{
    return recording_is_searched() && MyBackendType == B_BACKEND;
}

/* The server forgets the alert at the start of each wait, so a late one does no harm. */
static void
on_signal(SIGNAL_ARGS)
{
    CheckDeadLockAlert();
}

static void
prepare(void)
{
    if (!is_paced() || running_statement)
        return;
    if (pg_atomic_read_u32(&own_log->pace) == PACE_UNPREPARED)
        pqsignal(PACE_SIGNAL, on_signal);
    pg_atomic_write_u32(&own_log->pace, PACE_FREE);
    if (DeadlockTimeout != A_DAY_IN_MILLISECONDS)
    {
        own_deadlock_timeout = DeadlockTimeout;
        own_log_lock_waits = log_lock_waits;
    }
    DeadlockTimeout = A_DAY_IN_MILLISECONDS;
    log_lock_waits = true;
    armed = false;
}

void
gate_leave(void)
{
    if (own_deadlock_timeout != 0 && DeadlockTimeout == A_DAY_IN_MILLISECONDS)
    {
        DeadlockTimeout = own_deadlock_timeout;
        log_lock_waits = own_log_lock_waits;
    }
}

void
gate_sleep(void)
{
    if (WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                  CLIENT_CHECK_MILLISECONDS, PG_WAIT_EXTENSION) == WL_TIMEOUT &&
        MyProcPort && !pq_check_connection())
        ClientConnectionLost = InterruptPending = true;
    ResetLatch(MyLatch);
}

static void
stop_at_gate(void)
{
    Assert(CritSectionCount == 0);
    pg_atomic_write_u32(&own_log->pace, PACE_AT_GATE);
    while (is_paced() && pg_atomic_read_u32(&own_log->pace) == PACE_AT_GATE && !InterruptPending)
        gate_sleep();
    pg_atomic_write_u32(&own_log->pace, PACE_FREE);
}

/* These come from ProcSleep(), with no lightweight lock held. */
static void
on_message(ErrorData *message)
{
    const char *id = message->message_id;

    if (!is_paced() || message->elevel != LOG || !id || !strstr(id, "process %d "))
        return;
    message->output_to_server = message->output_to_client = false;
    if (strstr(id, " still waiting for "))
        pg_atomic_write_u32(&own_log->pace, PACE_CHECKED);
    else if (strstr(id, " acquired "))
    {
        armed = true;
        stop_at_gate();
    }
}

/*
 * A waiter that finds its row changed leaves the row's queue before it follows
 * the row, and the next in line can overtake it there.
 */
static void
before_following(void)
{
    if (armed && is_paced())
        stop_at_gate();
    armed = false;
}

void
gate_init(void)
{
    search_hooks.may_wait = prepare;
    search_hooks.message = on_message;
    search_hooks.will_follow_row = before_following;
}

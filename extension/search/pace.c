/*
 * The sessions are looked at one by one, with no lock, so together the answers are
 * no snapshot.  They are still safe to act on.  A session that is at rest stays so
 * until another wakes it; each is looked at twice; and one that changed in between
 * is called running, which only makes the client ask again.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "log/locktable.h"
#include "log/recording.h"
#include "search/pace.h"

/* Only a backend that has prepared for this search is ever signalled. */
static pg_atomic_uint32 *
pace_of(const PGPROC *proc)
{
    pg_atomic_uint32 *pace = proc && proc->databaseId == MyDatabaseId
                                 ? &recording->logs[GetNumberFromPGProc(proc)].pace
                                 : NULL;

    return pace && pg_atomic_read_u32(pace) != PACE_UNPREPARED ? pace : NULL;
}

static bool
waits_for_lock(const PGPROC *proc)
{
    return *(volatile const ProcWaitStatus *) &proc->waitStatus == PROC_WAIT_STATUS_WAITING;
}

/*
 * A wait for autovacuum, or for this very statement, ends by itself.  CREATE INDEX CONCURRENTLY
 * waits for both.  Neither writes a row, so the usual wait needs no look at the lock table.
 */
static bool
waits_for_session(const PGPROC *proc)
{
    if (proc->wait_event_info == (PG_WAIT_LOCK | LOCKTAG_TRANSACTION))
        return true;
    foreach_ptr(const PGPROC, blocker, locktable_blockers(proc->pid))
        if (!blocker || (blocker != MyProc && !(blocker->statusFlags & PROC_IS_AUTOVACUUM)))
            return true;
    return false;
}

static char
state_of(int pid)
{
    const PGPROC *proc = BackendPidGetProc(pid);
    pg_atomic_uint32 *pace = pace_of(proc);
    int blocker;

    if (!pace)
        return SESSION_RUNNING;
    if (pg_atomic_read_u32(pace) == PACE_AT_GATE)
        return SESSION_AT_GATE;
    if ((waits_for_lock(proc) && waits_for_session(proc)) ||
        (proc->wait_event_info == WAIT_EVENT_SAFE_SNAPSHOT &&
         GetSafeSnapshotBlockingPids(pid, &blocker, 1) > 0))
        return SESSION_BLOCKED;
    return SESSION_RUNNING;
}

/*
 * A session that is waiting alone can be in no deadlock and no race, so it is
 * left unchecked, which saves most runs all of this.
 */
static void
have_next_check(const int32 *pids, int count, char *states)
{
    for (int i = 0; count > 1 && i < count; i++)
    {
        const PGPROC *proc = BackendPidGetProc(pids[i]);
        pg_atomic_uint32 *pace = pace_of(proc);

        if (pace && waits_for_lock(proc) && pg_atomic_read_u32(pace) == PACE_FREE)
        {
            kill(pids[i], PACE_SIGNAL);
            states[i] = SESSION_RUNNING;
            return;
        }
    }
}

void
pace_observe(const int32 *pids, int count, char *states)
{
    /* The first is the only one that can wake the others, so it is looked at first. */
    for (int i = 0; i < count; i++)
    {
        states[i] = state_of(pids[i]);
        pg_memory_barrier();
    }
    if (!memchr(states, SESSION_RUNNING, count))
        have_next_check(pids, count, states);

    /* Unless a check has just woken one that was looked at earlier. */
    for (int i = 0; i < count; i++)
        if (states[i] != state_of(pids[i]))
            states[i] = SESSION_RUNNING;
}

void
pace_open_gate(int pid)
{
    PGPROC *proc = BackendPidGetProc(pid);
    pg_atomic_uint32 *pace = pace_of(proc);
    uint32 stopped = pace ? pg_atomic_read_u32(pace) : PACE_UNPREPARED;

    if ((stopped == PACE_AT_GATE || stopped == PACE_PAUSED) &&
        pg_atomic_compare_exchange_u32(pace, &stopped, PACE_FREE))
        SetLatch(&proc->procLatch);
}

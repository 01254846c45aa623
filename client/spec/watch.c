#include "spec/watch.h"

#include <string.h>

/* isolationtester first asks about a step after this long, so it never sees a shorter wait. */
#define TESTER_PAUSE (10 * G_TIME_SPAN_MILLISECOND)

static gboolean
has_any_name(const Scenario *scenario, const char *const *names)
{
    while (*names != NULL && !scenario_has_name(scenario, *names))
        names++;
    return *names != NULL;
}

/* This must be known before any step runs.  A name that is never used costs only time. */
Watch
watch_for(const Scenario *scenario)
{
    /* With these a wait can end with no help from a step. */
    static const char *const endings[] = {"lock_timeout",
                                          "statement_timeout",
                                          "transaction_timeout",
                                          "idle_session_timeout",
                                          "idle_in_transaction_session_timeout",
                                          "pg_cancel_backend",
                                          "pg_terminate_backend",
                                          NULL};
    static const char *const delays[] = {"deadlock_timeout", "pg_sleep", "pg_sleep_for",
                                         "pg_sleep_until", NULL};
    gboolean self_ending = has_any_name(scenario, endings);

    return (Watch){.timed = self_ending || has_any_name(scenario, delays),
                   .self_ending = self_ending};
}

/* Whether all are blocked, and just as they were when last observed. */
static gboolean
stands_still(const Sessions *sessions, const Pending *pending, const SessionSet *earlier)
{
    guint running;

    return !sessions_find_running(sessions, pending, 0, &running) &&
           memcmp(earlier, sessions->blockers, sizeof(sessions->blockers)) == 0;
}

/*
 * A wait that outlasts isolationtester's pause counts.  So does any wait at once
 * if no session is running and no timer is set, since it then must outlast it.
 */
gboolean
watch_session(const Watch *watch, Sessions *sessions, gboolean to_the_end, guint *culprit,
              GError **error)
{
    guint watched = *culprit;
    gint64 start = g_get_monotonic_time();
    gint64 pause = watch->timed ? TESTER_PAUSE : G_TIME_SPAN_MILLISECOND;
    gint64 next_look = !watch->timed && sessions->blockers[watched] != 0 ? start : start + pause;
    SessionSet earlier[SCENARIO_MAX_SESSIONS] = {0};
    SessionSet cycles = 0;
    Pending pending;
    guint running;

    while (sessions_receive(sessions, 0, &pending, culprit, error))
    {
        gint64 now = g_get_monotonic_time();

        if (!(pending.set & SESSION_BIT(watched)))
            return TRUE;
        if (now < next_look)
        {
            if (!sessions_poll(&pending, next_look, error))
                return FALSE;
            continue;
        }
        if (!sessions_observe(sessions, &pending, TRUE, &cycles, error) ||
            !sessions_receive(sessions, 0, &pending, culprit, error))
            return FALSE;

        gboolean still = stands_still(sessions, &pending, earlier);
        gboolean waits = (sessions->blockers[watched] & ~PREPARED_BIT) != 0;

        if ((waits && !to_the_end && (still || now >= start + TESTER_PAUSE)) ||
            (still && cycles == 0 && !watch->self_ending))
            return TRUE;
        if (now > start + (gint64) (sessions->timeout * G_TIME_SPAN_SECOND))
            return sessions_time_out(sessions, error);
        memcpy(earlier, sessions->blockers, sizeof(earlier));

        /* If all seem blocked, a second look can confirm it straight away. */
        if (still || sessions_find_running(sessions, &pending, 0, &running))
        {
            pause = MIN(2 * pause, TESTER_PAUSE);
            next_look = now + pause;
        }
    }
    return FALSE;
}

/*
 * The server alone says who is blocked; no timer decides it.  The sessions are observed
 * one after another, so an observation stands only if none of them had any news from
 * before it until after it.  A wait that leads into a cycle does not count, since the
 * server has yet to choose a victim.
 */
#include "engine/sessions.h"

#include "status.h"

/* How long to wait for news before asking the server anyway; it doubles each time. */
#define FIRST_PAUSE (4 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE (64 * G_TIME_SPAN_MILLISECOND)

void
sessions_list_pending(Sessions *sessions, guint first, Pending *pending)
{
    pending->set = pending->count = pending->news = 0;
    pending->likely_blocked = TRUE;
    for (guint n = 0, i = first; n < sessions->count; n++, i = (i + 1) % sessions->count)
    {
        Connection *connection = sessions->connections[i];

        if (!connection->busy || connection->held || connection->paused.kind != 0)
        {
            sessions->blockers[i] = 0;
            continue;
        }
        pending->set |= SESSION_BIT(i);
        pending->connections[pending->count] = connection;
        pending->indexes[pending->count++] = i;
        pending->news += connection->news.count;
        pending->likely_blocked &= connection->news.checked || sessions->blockers[i] != 0;
    }
}

gboolean
sessions_receive(Sessions *sessions, guint first, Pending *pending, guint *culprit, GError **error)
{
    for (guint n = 0, i = first; n < sessions->count; n++, i = (i + 1) % sessions->count)
    {
        Connection *connection = sessions->connections[i];

        if (connection->busy && !connection->ops->receive(connection, error))
        {
            *culprit = i;
            return FALSE;
        }
    }
    sessions_list_pending(sessions, first, pending);
    return TRUE;
}

gboolean
sessions_poll(const Pending *pending, gint64 deadline, GError **error)
{
    return pending->connections[0]->ops->poll(pending->connections, pending->count, deadline,
                                              error);
}

/* Those whose lock waits lead into a cycle, which the server has yet to break. */
static SessionSet
deadlocked(const SessionSet *waits, const Pending *pending)
{
    SessionSet left = pending->set;

    for (guint round = 0; round < pending->count; round++)
        for (guint i = 0; i < pending->count; i++)
            if ((waits[i] & left) == 0)
                left &= ~SESSION_BIT(pending->indexes[i]);
    return left;
}

gboolean
sessions_observe(Sessions *sessions, const Pending *pending, gboolean every_wait,
                 SessionSet *cycles, GError **error)
{
    SessionSet lock_waits[SCENARIO_MAX_SESSIONS];

    if (!sessions->scratch->engine->observer->find_blockers(sessions, pending, every_wait,
                                                            lock_waits, error))
        return FALSE;
    *cycles = deadlocked(lock_waits, pending);
    for (guint i = 0; !every_wait && i < sessions->count; i++)
        if (*cycles & SESSION_BIT(i))
            sessions->blockers[i] = 0;
    return TRUE;
}

gboolean
sessions_find_running(const Sessions *sessions, const Pending *pending, SessionSet awaited,
                      guint *index)
{
    for (guint i = 0; i < pending->count; i++)
    {
        if (sessions->blockers[pending->indexes[i]] == 0 ||
            (awaited & SESSION_BIT(pending->indexes[i])))
        {
            *index = pending->indexes[i];
            return TRUE;
        }
    }
    return FALSE;
}

gboolean
sessions_time_out(const Sessions *sessions, GError **error)
{
    return status_fail(error, STATUS_NO_VERDICT, "still running after %g s; --timeout allows more",
                       sessions->timeout);
}

gboolean
sessions_settle(Sessions *sessions, SessionSet awaited, guint *culprit, GError **error)
{
    gint64 deadline = seconds_from_now(sessions->timeout);
    gint64 pause = sessions->first_look != 0 ? sessions->first_look : FIRST_PAUSE;
    gint64 next_look = g_get_monotonic_time() + pause;
    Pending pending;
    guint running = *culprit;

    while (sessions_receive(sessions, 0, &pending, culprit, error))
    {
        Pending after;
        SessionSet cycles;

        if (pending.count == 0)
            return TRUE;
        if (pending.likely_blocked || g_get_monotonic_time() >= next_look)
        {
            if (!sessions_observe(sessions, &pending, FALSE, &cycles, error) ||
                !sessions_receive(sessions, 0, &after, culprit, error))
                return FALSE;

            gboolean stands = after.set == pending.set && after.news == pending.news;

            if (!sessions_find_running(sessions, &after, awaited, &running) &&
                (stands || after.count == 0))
                return TRUE;
            if (g_get_monotonic_time() > deadline)
            {
                *culprit = running;
                return sessions_time_out(sessions, error);
            }
            if (!stands)
                continue;
            pause = MIN(2 * pause, LONGEST_PAUSE);
            next_look = g_get_monotonic_time() + pause;
        }
        if (!sessions_poll(&pending, next_look, error))
            return FALSE;
    }
    return FALSE;
}

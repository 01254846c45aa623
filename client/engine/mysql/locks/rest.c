/*
 * Who is blocked, and by whom.  That a request is queued is not yet enough for a run to repeat
 * itself.  Between two transactions of equal weight, InnoDB's victim is the one that began to
 * wait last, and a thread begins to wait a moment after it queues.  So a wait for a record
 * counts only once the server's count of such waits includes it.
 *
 * A cycle usually means that a victim is about to be chosen, but one can stand.  InnoDB follows
 * just one blocker of each waiter, its search can be turned off, and neither it nor the search
 * among metadata locks sees the other's waits.
 *
 *    metadata locks alone   never stands
 *    both kinds             stands
 *    InnoDB's, on MariaDB   stands, as a waiter searches before it is counted
 *    InnoDB's, on MySQL     stands once a whole round of the background search has passed it by
 */
#include "engine/mysql/locks/watch.h"

#include <string.h>

#define METRIC_SQL "SELECT count FROM information_schema.innodb_metrics WHERE name = '%s'"

/* By session, those for which it waits. */
typedef struct Waits
{
    SessionSet innodb[SCENARIO_MAX_SESSIONS];
    SessionSet metadata[SCENARIO_MAX_SESSIONS];
} Waits;

static gboolean
read_metric(const MyLocks *locks, const char *name, gint64 *count, GError **error)
{
    g_autoptr(Reply) reply =
        connection_query(locks->scratch->base.observer, error, METRIC_SQL, name);

    if (reply != NULL && reply_result(reply)->rows->len > 0)
        *count = number_of(result_value(reply_result(reply), 0, 0));
    return reply != NULL;
}

/* A wait for a stranger will end by itself.  A session's own thread has prepared and left it. */
static SessionSet
sessions_blocking(const Sessions *sessions, const ServerLock *request)
{
    SessionSet set = 0;

    ptr_array_foreach(const ServerLock, blocker, request->blockers)
    {
        int session = sessions_find_thread(sessions, blocker->thread);

        if (blocker->thread == request->thread)
            set |= PREPARED_BIT;
        else if (session != NONE)
            set |= SESSION_BIT(session);
    }
    return set;
}

/* Forgets the waits for records that the server has yet to count. */
static gboolean
check_waits(MyLocks *locks, const Sessions *sessions, const Census *census, Waits *waits,
            GError **error)
{
    SessionSet unchecked = 0;
    gint64 queued = 0;
    gint64 counted = G_MAXINT64;

    ptr_array_foreach(const ServerLock, lock, census->locks)
    {
        int session = lock->granted || !lock_is_on_record(lock)
                          ? NONE
                          : sessions_find_thread(sessions, lock->thread);

        queued += session != NONE;
        if (session != NONE && !locks->requests[session].is_checked)
            unchecked |= SESSION_BIT(session);
    }
    if (unchecked != 0 && !read_metric(locks, "lock_row_lock_current_waits", &counted, error))
        return FALSE;
    for (guint i = 0; i < sessions->count; i++)
    {
        if ((unchecked & SESSION_BIT(i)) && counted < queued)
            waits->innodb[i] = 0;
        else if (unchecked & SESSION_BIT(i))
            locks->requests[i].is_checked = TRUE;
    }
    return TRUE;
}

/* Those whose waits lead into a cycle. */
static SessionSet
find_cycles(const SessionSet *waits, guint count)
{
    SessionSet left = SESSION_BIT(count) - 1;

    for (guint round = 0; round < count; round++)
        for (guint i = 0; i < count; i++)
            if ((waits[i] & left) == 0)
                left &= ~SESSION_BIT(i);
    return left;
}

/* The search runs every second, and also when its setting is set, which a private server allows. */
static gboolean
await_search(MyLocks *locks, gboolean is_new, GError **error)
{
    Connection *observer = locks->scratch->base.observer;
    g_autoptr(Reply) setting = connection_query(observer, error, "SELECT @@innodb_deadlock_detect");
    gint64 round = 0;

    if (setting == NULL || !read_metric(locks, "lock_deadlock_rounds", &round, error))
        return FALSE;
    if (is_new)
        locks->cycle_round = round;

    /* The first round to end may have begun before the cycle was whole. */
    locks->cycle_stands = round >= locks->cycle_round + 2 ||
                          strchr("0f", *result_value(reply_result(setting), 0, 0)) != NULL;
    return locks->cycle_stands || locks->scratch->server == NULL ||
           connection_execute(observer, error, "SET GLOBAL innodb_deadlock_detect = ON");
}

static gboolean
judge_cycles(MyLocks *locks, const Waits *waits, SessionSet cycles, GError **error)
{
    GString *cycle = g_string_new(NULL);

    for (guint i = 0; i < SCENARIO_MAX_SESSIONS; i++)
        if (cycles & SESSION_BIT(i))
            g_string_append_printf(cycle, "%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT " ",
                                   locks->requests[i].turn, waits->innodb[i]);

    gboolean is_new = g_strcmp0(cycle->str, locks->cycle) != 0;

    g_free(locks->cycle);
    locks->cycle = g_string_free(cycle, FALSE);
    if (is_new)
        locks->cycle_stands = locks->scratch->is_mariadb;
    return locks->cycle_stands || await_search(locks, is_new, error);
}

gboolean
locks_find_blockers(Sessions *sessions, const Pending *pending, gboolean every_wait,
                    SessionSet *lock_waits, GError **error)
{
    MyLocks *locks = MY_SCRATCH(sessions->scratch)->locks;
    g_autoptr(Census) census = watch_take_census(sessions, FALSE, error);
    Waits waits = {0};

    if (census == NULL)
        return FALSE;
    for (guint i = 0; i < pending->count; i++)
    {
        const ServerLock *request = census_find_request(census, pending->connections[i]->pid);

        if (request != NULL)
            (request->reach == REACH_METADATA ? waits.metadata
                                              : waits.innodb)[pending->indexes[i]] =
                sessions_blocking(sessions, request);
    }
    if (!every_wait && !check_waits(locks, sessions, census, &waits, error))
        return FALSE;

    SessionSet doomed = find_cycles(waits.metadata, sessions->count);
    SessionSet cycles = find_cycles(waits.innodb, sessions->count);

    if (cycles != 0 && !judge_cycles(locks, &waits, cycles, error))
        return FALSE;
    if (!locks->cycle_stands)
        doomed |= cycles;
    for (guint i = 0; i < pending->count; i++)
    {
        guint session = pending->indexes[i];

        sessions->blockers[session] = waits.innodb[session] | waits.metadata[session];
        lock_waits[i] = doomed & SESSION_BIT(session) ? sessions->blockers[session] : 0;
    }
    return TRUE;
}

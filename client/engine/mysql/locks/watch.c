#include "engine/mysql/locks/watch.h"

#include "engine/mysql/locks/sources.h"
#include "engine/mysql/locks/status.h"

/* No thread takes this long to wake, so a request of this age is still refused. */
#define UNEXPLAINED_WAIT G_TIME_SPAN_SECOND

MyLocks *
locks_new(MyScratch *scratch)
{
    MyLocks *locks = g_new0(MyLocks, 1);

    locks->scratch = scratch;
    return locks;
}

void
locks_free(MyLocks *locks)
{
    for (guint i = 0; i < SCENARIO_MAX_SESSIONS; i++)
        g_free(locks->requests[i].what);
    locks_forget(locks);
    g_free(locks->deadlock);
    g_free(locks->cycle);
    g_free(locks);
}

int
sessions_find_thread(const Sessions *sessions, int thread)
{
    for (guint i = 0; i < sessions->count; i++)
        if (sessions->connections[i]->pid == thread)
            return (int) i;
    return NONE;
}

/* A request that differs from the last one of the same statement means that the last was granted.
 */
static void
follow_request(MyLocks *locks, Connection *connection, Request *known, ServerLock *request)
{
    g_autofree char *what =
        g_strdup_printf("%d %u %d %s %s", MY(connection)->step, MY(connection)->next,
                        request->reach, request->mode, request->place);

    if (!connection->news.checked || g_strcmp0(what, known->what) != 0)
    {
        connection->news.grants += connection->news.checked;
        connection->news.count++;
        connection->news.checked = TRUE;
        g_free(known->what);
        *known = (Request){g_steal_pointer(&what), ++locks->turns, g_get_monotonic_time(), FALSE};
    }
    request->turn = known->turn;
}

static int
compare_ages(gconstpointer a, gconstpointer b)
{
    const ServerLock *left = *(ServerLock *const *) a;
    const ServerLock *right = *(ServerLock *const *) b;

    return (left->age < right->age) - (left->age > right->age);
}

/* The server's clock is too coarse to order requests, but steps are sent one at a time. */
static void
give_turns(MyLocks *locks, const Sessions *sessions, const Census *census)
{
    g_autoptr(GPtrArray) requests = g_ptr_array_new();

    ptr_array_foreach(ServerLock, lock, census->locks)
        if (!lock->granted && lock->turn == 0 && census_find_request(census, lock->thread) == lock)
            g_ptr_array_add(requests, lock);
    g_ptr_array_sort(requests, compare_ages);
    ptr_array_foreach(ServerLock, request, requests)
    {
        int session = sessions_find_thread(sessions, request->thread);

        if (session != NONE)
            follow_request(locks, sessions->connections[session], &locks->requests[session],
                           request);
    }
}

static gboolean
read_status(MyLocks *locks, const Sessions *sessions, Census *census, GError **error)
{
    g_autofree char *status = status_fetch(sessions->scratch->observer, error);

    if (status == NULL)
        return FALSE;
    status_read_transactions(status, census);
    give_turns(locks, sessions, census);
    census_link_innodb(census);
    return lock_waits_complete(locks->scratch, census, &locks->last_asked, error);
}

static gboolean
explains_every_wait(const Sessions *sessions, const Census *census)
{
    for (guint i = 0; i < sessions->count; i++)
    {
        const Connection *connection = sessions->connections[i];

        if (connection->busy && !connection->held &&
            census_find_request(census, connection->pid) == NULL)
            return FALSE;
    }
    return TRUE;
}

static void
blame_upgrades(const MyLocks *locks, const Sessions *sessions, const Census *census)
{
    for (guint i = 0; i < sessions->count; i++)
    {
        ServerLock *request = census_find_request(census, sessions->connections[i]->pid);

        if (request != NULL && request->reach == REACH_METADATA &&
            g_get_monotonic_time() - locks->requests[i].since > UNEXPLAINED_WAIT)
            metadata_blame_upgrades(census, request);
    }
}

Census *
watch_take_census(const Sessions *sessions, gboolean all, GError **error)
{
    MyScratch *scratch = MY_SCRATCH(sessions->scratch);
    g_autoptr(Census) census = census_new();

    if (!(scratch->is_mariadb ? read_status(scratch->locks, sessions, census, error)
                              : data_locks_read(scratch, all, census, error)))
        return NULL;
    if ((all || !explains_every_wait(sessions, census)) &&
        !metadata_read(scratch, sessions, census, error))
        return NULL;
    give_turns(scratch->locks, sessions, census);
    if (scratch->is_mariadb)
        blame_upgrades(scratch->locks, sessions, census);
    return g_steal_pointer(&census);
}

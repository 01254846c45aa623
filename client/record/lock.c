/*
 * Any role may take any advisory lock, so a fixed key would let it keep recorders out.  Instead,
 * each recorder announces itself with a key of its own, and then looks for other superusers'
 * announcements.  Of two that overlap, the later always sees the earlier.  One that sees
 * another withdraws, and pauses for a random time lest both keep withdrawing.
 */
#include "record/lock.h"

#include "status.h"

/* Long enough for the backend of a recorder that has just died to notice. */
#define PATIENCE (3 * G_TIME_SPAN_SECOND)
#define LONGEST_PAUSE_MICROSECONDS 50000

#define RIVALS                                                                                     \
    "SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid) JOIN pg_roles r ON r.oid = "       \
    "usesysid"                                                                                     \
    " WHERE locktype = 'advisory' AND granted AND classid = %d AND objsubid = 2"                   \
    " AND (%s OR datname = current_database()) AND rolsuper AND pid <> pg_backend_pid()"

/* Sets *rival to the pid of another recorder, or leaves it as it is. */
static gboolean
attempt(Connection *observer, LockScope scope, gboolean *taken, char **rival, GError **error)
{
    int key = g_random_int_range(0, G_MAXINT32);
    g_autoptr(Reply) announced =
        connection_query(observer, error, "SELECT WHERE pg_try_advisory_lock(%d, %d)", scope, key);

    if (announced == NULL || reply_result(announced)->rows->len == 0)
        return announced != NULL;

    g_autoptr(Reply) rivals =
        connection_query(observer, error, RIVALS, scope, scope == LOCK_SERVER ? "true" : "false");

    if (rivals == NULL)
        return FALSE;
    *taken = reply_result(rivals)->rows->len == 0;
    if (*taken)
        return TRUE;
    g_free(*rival);
    *rival = g_strdup(result_value(reply_result(rivals), 0, 0));
    return connection_execute(observer, error, "SELECT pg_advisory_unlock(%d, %d)", scope, key);
}

gboolean
lock_take(Connection *observer, LockScope scope, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE;
    g_autofree char *rival = NULL;
    gboolean taken = FALSE;

    while (attempt(observer, scope, &taken, &rival, error) && !taken)
    {
        if (rival != NULL && g_get_monotonic_time() > deadline)
            return status_fail(
                error, STATUS_BAD_INPUT, "another \"isolate record\" is %s, with pid %s",
                scope == LOCK_SERVER ? "changing the server's settings" : "recording this database",
                rival);
        g_usleep(g_random_int_range(0, LONGEST_PAUSE_MICROSECONDS));
    }
    return taken;
}

gboolean
lock_release(Connection *observer, GError **error)
{
    return connection_execute(observer, error, "SELECT pg_advisory_unlock_all()");
}

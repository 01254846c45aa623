/*
 * The observer reads catalogs and the recording, and never a scenario's tables: merely
 * planning a query on one can call the scenario's functions, here as a superuser.
 *
 * pg_blocking_pids() says who is blocked, but that is not yet enough for a run to repeat
 * itself.  A waiter checks for deadlock just once, deadlock_timeout after it starts to
 * wait, and aborts if it is in a cycle then.  Were the next step sent before that check,
 * and were it to close a cycle, either might be the victim.
 *
 * So sessions run with a deadlock_timeout of 1 ms and log_lock_waits, and a wait
 * counts only once the backend has said "still waiting", which it does after its
 * check.  The victim is then always the step that closes the cycle, and a soft
 * deadlock is undone before the next step.  A scenario can silence that message,
 * with client_min_messages or a deadlock_timeout of its own; its waits count when
 * they are old enough.
 */
#include "engine/postgres/scratch.h"
#include "engine/sessions.h"

#define SILENT_WAIT_AGE "250 ms"

#define IDENTITIES_SQL                                                                             \
    "SELECT json_build_object('transactions',"                                                     \
    " (SELECT json_object_agg(name, json_build_object('xid', xid, 'pid', pid))"                    \
    "  FROM isolate.transactions), 'snapshots',"                                                   \
    " (SELECT json_object_agg(id, snapshot) FROM isolate.statements WHERE snapshot IS NOT NULL),"  \
    " 'versions',"                                                                                 \
    " (SELECT json_object_agg(row_id || '.' || version, created_by) FROM isolate.versions))"

/* The sessions among an array of pids.  A wait for anyone else will end by itself. */
static SessionSet
sessions_among(const Sessions *sessions, const char *array)
{
    SessionSet set = 0;
    char *end;

    for (const char *next = array + 1; g_ascii_isdigit(*next); next = end + 1)
    {
        gint64 pid = g_ascii_strtoll(next, &end, 10);

        set |= pid == 0 ? PREPARED_BIT : 0;
        for (guint i = 0; i < sessions->count; i++)
            set |= sessions->connections[i]->pid == pid ? SESSION_BIT(i) : 0;
    }
    return set;
}

static gboolean
find_blockers(Sessions *sessions, const Pending *pending, gboolean every_wait,
              SessionSet *lock_waits, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    for (guint i = 0; i < pending->count; i++)
    {
        int pid = pending->connections[i]->pid;

        g_string_append_printf(
            sql, "SELECT pg_safe_snapshot_blocking_pids(%d), pg_blocking_pids(%d), ", pid, pid);
        if (every_wait || pending->connections[i]->news.checked)
            g_string_append(sql, "true;");
        else
            g_string_append_printf(sql,
                                   "EXISTS (SELECT FROM pg_locks WHERE pid = %d AND"
                                   " waitstart < now() - interval '" SILENT_WAIT_AGE "');",
                                   pid);
    }

    g_autoptr(Reply) reply = connection_query(sessions->scratch->observer, error, "%s", sql->str);

    for (guint i = 0; reply != NULL && i < pending->count; i++)
    {
        const Result *result = reply->results->pdata[i];
        gboolean counts = *result_value(result, 0, 2) == 't';

        lock_waits[i] = counts ? sessions_among(sessions, result_value(result, 0, 1)) : 0;
        sessions->blockers[pending->indexes[i]] =
            lock_waits[i] | sessions_among(sessions, result_value(result, 0, 0));
    }
    return reply != NULL;
}

static gboolean
start_recording(Scratch *scratch, Unit unit, GError **error)
{
    return connection_execute(scratch->observer, error,
                              "SET isolate.max_whole_transactions = -1; SELECT isolate.start('%s')",
                              unit_name(unit));
}

static gboolean
stop_recording(Scratch *scratch, GError **error)
{
    return connection_execute(scratch->observer, error, "SELECT isolate.stop()");
}

static char *
read_identities(Scratch *scratch)
{
    g_autoptr(Reply) reply = connection_query(scratch->observer, NULL, IDENTITIES_SQL);

    return reply != NULL ? g_strdup(result_value(reply_result(reply), 0, 0)) : NULL;
}

static void
abandon(Scratch *scratch)
{
    if (scratch->observer == NULL || scratch->observer->busy ||
        !connection_roll_back_prepared(scratch->observer, NULL, NULL) ||
        !connection_execute(scratch->observer, NULL, "SELECT isolate.reset()"))
        scratch_forbid_reuse(scratch);
}

const ObserverOps postgres_observer = {
    sessions_settle,    find_blockers,  views_read_locks,     connection_roll_back_prepared,
    start_recording,    stop_recording, views_read_recording, read_identities,
    parse_mark_ordered, abandon};

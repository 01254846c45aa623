/*
 * MariaDB's status text lists ten lock structures of a transaction, or with
 * innodb_status_output_locks off, none but its request.  information_schema has every wait,
 * but from a cache that is renewed only after it has gone unread for 100 ms.  So that is
 * asked only when a blocker could be missing and there is more than one suspect.
 */
#include "engine/mysql/locks/sources.h"

#include <string.h>

#define CACHE_AGE (105 * G_TIME_SPAN_MILLISECOND)

/* Transactions that have written nothing all have the id 0, so their locks' ids can be alike. */
#define WAITS_SQL                                                                                  \
    "SELECT DISTINCT r.trx_mysql_thread_id, l.lock_mode, l.lock_table, l.lock_index, "             \
    "l.lock_space,"                                                                                \
    " l.lock_page, l.lock_rec, l.lock_data, b.trx_mysql_thread_id"                                 \
    " FROM information_schema.innodb_lock_waits w"                                                 \
    " JOIN information_schema.innodb_trx r ON r.trx_requested_lock_id = w.requested_lock_id"       \
    " JOIN information_schema.innodb_locks l ON l.lock_id = w.requested_lock_id"                   \
    " JOIN information_schema.innodb_trx b ON b.trx_id = w.blocking_trx_id"                        \
    " WHERE b.trx_lock_structs > 0 AND b.trx_mysql_thread_id <> r.trx_mysql_thread_id"             \
    " ORDER BY 1, 9"

enum
{
    WAITER,
    MODE,
    TABLE,
    INDEX,
    SPACE,
    PAGE,
    HEAP,
    DATA,
    BLOCKER
};

static void
add_blocker(Census *census, ServerLock *request, int thread)
{
    ptr_array_foreach(const ServerLock, known, request->blockers)
        if (known->thread == thread)
            return;
    g_ptr_array_add(request->blockers,
                    census_add_beside(census, request, thread, REACH_UNLISTED, ""));
}

/* The others whose locks are not all listed: how many, and one of them. */
static guint
count_suspects(const Census *census, const ServerLock *request, int *thread)
{
    guint count = 0;

    array_foreach(const Holder, holder, census->holders)
    {
        gboolean is_known = holder->thread == request->thread;

        ptr_array_foreach(const ServerLock, known, request->blockers)
            is_known |= known->thread == holder->thread;
        if (holder->is_cut && !is_known)
        {
            *thread = holder->thread;
            count++;
        }
    }
    return count;
}

/* Returns whether that settles every wait. */
static gboolean
eliminate(Census *census)
{
    gboolean settled = !census->is_cut;

    ptr_array_foreach(ServerLock, request, census->locks)
    {
        int thread = 0;
        guint suspects = request->granted ? 0 : count_suspects(census, request, &thread);

        if (suspects == 1 && request->blockers->len == 0)
            add_blocker(census, request, thread);
        else if (suspects > 0)
            settled = FALSE;
    }
    return settled;
}

static ServerLock *
add_request(Census *census, char **row)
{
    g_autofree char *mode = g_strndup(row[MODE], strcspn(row[MODE], ","));
    const char *table = row[TABLE];
    Reach reach = row[INDEX] == NULL                                            ? REACH_TABLE
                  : strstr(row[MODE], ",GAP") || g_strcmp0(row[HEAP], "1") == 0 ? REACH_INSERT
                                                                                : REACH_UNLISTED;
    ServerLock *lock = census_add(census, (int) number_of(row[WAITER]), reach, mode, FALSE);

    lock->schema = read_quoted_name(&table);
    lock->name = read_quoted_name(&table);
    lock->index = g_strdup(row[INDEX]);
    if (reach == REACH_TABLE)
        lock->place = g_strdup(row[TABLE]);
    else
        lock_set_record(lock, row[SPACE], row[PAGE], row[HEAP]);
    key_fields_read(lock->fields, row[DATA]);
    return lock;
}

static gboolean
is_suspect(const Census *census, int thread)
{
    array_foreach(const Holder, holder, census->holders)
        if (holder->thread == thread)
            return holder->is_cut;
    return census->is_cut;
}

gboolean
lock_waits_complete(MyScratch *scratch, Census *census, gint64 *last_asked, GError **error)
{
    if (eliminate(census))
        return TRUE;

    gint64 left = *last_asked + CACHE_AGE - g_get_monotonic_time();

    g_usleep(CLAMP(left, 0, CACHE_AGE));

    g_autoptr(Reply) reply = connection_query(scratch->base.observer, error, WAITS_SQL);

    *last_asked = g_get_monotonic_time();
    if (reply == NULL)
        return FALSE;
    ptr_array_foreach(const GPtrArray, cells, reply_result(reply)->rows)
    {
        char **row = (char **) cells->pdata;
        ServerLock *request = census_find_request(census, (int) number_of(row[WAITER]));
        int blocker = (int) number_of(row[BLOCKER]);

        if (request == NULL && census->is_cut)
            request = add_request(census, row);
        if (request != NULL && is_suspect(census, blocker))
            add_blocker(census, request, blocker);
    }
    return TRUE;
}

/*
 * An insert takes no lock until someone meets its row.  That other thread then makes the
 * lock, and data_locks shows it with the wrong THREAD_ID.  A table lock is always its own
 * thread's work, so a transaction's thread is taken from there.  If that transaction is waiting for
 * something else, the lock may also show as WAITING, so only data_lock_waits tells a request.
 */
#include "engine/mysql/locks/sources.h"

#include <string.h>

#define LOCKS_SQL                                                                                  \
    "SELECT engine_lock_id, engine_transaction_id, processlist_id, lock_type, lock_mode,"          \
    " lock_status, object_schema, object_name, coalesce(subpartition_name, partition_name),"       \
    " index_name, %s FROM performance_schema.data_locks"                                           \
    " LEFT JOIN performance_schema.threads USING (thread_id) WHERE object_schema = '%s'"

#define WAITS_SQL                                                                                  \
    "SELECT requesting_engine_lock_id, blocking_engine_lock_id"                                    \
    " FROM performance_schema.data_lock_waits"

enum
{
    ID,
    TRANSACTION,
    THREAD,
    TYPE,
    MODE,
    STATUS,
    SCHEMA,
    NAME,
    PARTITION,
    INDEX,
    DATA
};

static Reach
reach_of(char **row)
{
    return g_str_equal(row[TYPE], "TABLE")          ? REACH_TABLE
           : strstr(row[MODE], ",INSERT_INTENTION") ? REACH_INSERT
           : strstr(row[MODE], ",REC_NOT_GAP")      ? REACH_RECORD
           : strstr(row[MODE], ",GAP")              ? REACH_GAP
                                                    : REACH_NEXT_KEY;
}

static ServerLock *
add_lock(Census *census, char **row, GHashTable *requests)
{
    g_autofree char *mode = g_strndup(row[MODE], strcspn(row[MODE], ","));
    g_auto(GStrv) id = g_strsplit(row[ID], ":", -1);
    guint parts = g_strv_length(id);
    ServerLock *lock = census_add(census, (int) number_of(row[THREAD]), reach_of(row), mode,
                                  g_str_equal(row[STATUS], "GRANTED") ||
                                      !g_hash_table_contains(requests, row[ID]));

    lock->transaction = g_strdup(row[TRANSACTION]);
    lock->schema = g_strdup(row[SCHEMA]);
    lock->name = g_strdup(row[NAME]);
    lock->partition = g_strdup(row[PARTITION]);
    lock->index = g_strdup(row[INDEX]);

    /* The id starts differently in different versions, and ends in the lock's address. */
    if (lock->reach != REACH_TABLE && parts > 4)
        lock_set_record(lock, id[parts - 4], id[parts - 3], id[parts - 2]);
    else
        lock->place = g_strjoin("\n", lock->schema, lock->name, lock->partition, NULL);
    key_fields_read(lock->fields, row[DATA]);
    return lock;
}

static void
correct_threads(Census *census)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(g_str_hash, g_str_equal);

    ptr_array_foreach(ServerLock, lock, census->locks)
        if (lock->reach == REACH_TABLE)
            g_hash_table_insert(threads, lock->transaction, GINT_TO_POINTER(lock->thread));
    ptr_array_foreach(ServerLock, lock, census->locks)
        lock->thread = GPOINTER_TO_INT(g_hash_table_lookup(threads, lock->transaction));
}

gboolean
data_locks_read(MyScratch *scratch, gboolean all, Census *census, GError **error)
{
    g_autoptr(Reply) waits = connection_query(scratch->base.observer, error, WAITS_SQL);

    if (waits == NULL)
        return FALSE;

    const GPtrArray *pairs = reply_result(waits)->rows;
    g_autoptr(GString) filter = g_string_new(" AND (lock_type = 'TABLE' OR engine_lock_id IN (''");
    g_autoptr(GHashTable) requests = g_hash_table_new(g_str_hash, g_str_equal);

    if (!all && pairs->len == 0)
        return TRUE;
    ptr_array_foreach(const GPtrArray, pair, pairs)
        g_hash_table_add(requests, pair->pdata[0]);
    ptr_array_foreach(const GPtrArray, pair, pairs)
        g_string_append_printf(filter, ", '%s', '%s'", (char *) pair->pdata[0],
                               (char *) pair->pdata[1]);
    g_string_append(filter, "))");

    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Reply) locks =
        connection_query(scratch->base.observer, error, LOCKS_SQL "%s", all ? "lock_data" : "NULL",
                         scratch->database, all ? "" : filter->str);

    if (locks == NULL)
        return FALSE;
    ptr_array_foreach(const GPtrArray, row, reply_result(locks)->rows)
        g_hash_table_insert(by_id, row->pdata[ID],
                            add_lock(census, (char **) row->pdata, requests));
    correct_threads(census);
    ptr_array_foreach(const GPtrArray, pair, pairs)
    {
        ServerLock *request = g_hash_table_lookup(by_id, pair->pdata[0]);
        ServerLock *blocker = g_hash_table_lookup(by_id, pair->pdata[1]);

        if (request != NULL && blocker != NULL && !request->granted)
            g_ptr_array_add(request->blockers, blocker);
    }
    return TRUE;
}

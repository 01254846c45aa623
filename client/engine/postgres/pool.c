#include "engine/postgres/pool.h"

Pool *
pool_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify) connection_free);
}

static gboolean
was_made_with(gconstpointer connection, gconstpointer conninfo)
{
    return g_str_equal(connection_conninfo(connection), conninfo);
}

gboolean
pool_holds(const Pool *pool, const char *conninfo)
{
    return g_ptr_array_find_with_equal_func((Pool *) pool, conninfo, was_made_with, NULL);
}

Connection *
pool_take(Pool *pool, const char *conninfo)
{
    guint index;

    if (g_ptr_array_find_with_equal_func(pool, conninfo, was_made_with, &index))
        return g_ptr_array_steal_index_fast(pool, index);
    return connection_dial(conninfo);
}

void
pool_keep(Pool *pool, Connection *connection)
{
    g_ptr_array_add(pool, connection);
}

gboolean
pool_drain(Pool *pool, GError **error)
{
    gboolean ok = TRUE;

    for (guint i = 0; i < pool->len; i++)
        connection_hang_up(pool->pdata[i]);
    for (guint i = 0; ok && i < pool->len; i++)
        ok = connection_await_exit(pool->pdata[i], error);
    g_ptr_array_set_size(pool, 0);
    return ok;
}

void
pool_free(Pool *pool)
{
    g_ptr_array_unref(pool);
}

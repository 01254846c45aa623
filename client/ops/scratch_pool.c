/* The mutex guards the members below it, and is never held while a server starts or stops. */
#include "ops/scratch_pool.h"

#include "containers.h"
#include "status.h"

/* Most runs take less than a cluster's start does, so it pays to wait this long for one to end. */
#define PATIENCE (40 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_WAIT (15 * G_TIME_SPAN_SECOND)

typedef struct Idle
{
    Scratch *scratch;
    gint64 since;
} Idle;

struct ScratchPool
{
    ServerOptions options;
    GMutex mutex;
    GCond changed;
    GArray *idle;     /* Idle, the last one used at the end */
    guint count;      /* idle, lent or opening */
    gboolean opening; /* one at a time, so that a burst of short runs starts few */
};

ScratchPool *
scratch_pool_new(const ServerOptions *options)
{
    ScratchPool *pool = g_new0(ScratchPool, 1);

    pool->options = *options;
    pool->idle = g_array_new(FALSE, FALSE, sizeof(Idle));
    g_mutex_init(&pool->mutex);
    g_cond_init(&pool->changed);
    return pool;
}

void
scratch_pool_free(ScratchPool *pool)
{
    array_foreach(const Idle, idle, pool->idle)
        scratch_close(idle->scratch);
    g_array_unref(pool->idle);
    g_mutex_clear(&pool->mutex);
    g_cond_clear(&pool->changed);
    g_free(pool);
}

static Scratch *
remove_idle(ScratchPool *pool, guint index)
{
    Scratch *scratch = g_array_index(pool->idle, Idle, index).scratch;

    g_array_remove_index(pool->idle, index);
    return scratch;
}

/* Called with the mutex held. */
static Scratch *
open_another(ScratchPool *pool, const ServerOptions *options, GError **error)
{
    pool->count++;
    pool->opening = TRUE;
    g_mutex_unlock(&pool->mutex);

    Scratch *scratch = scratch_open(options, error);

    g_mutex_lock(&pool->mutex);
    pool->count -= scratch == NULL;
    pool->opening = FALSE;
    g_cond_broadcast(&pool->changed);
    return scratch;
}

Scratch *
scratch_pool_take(ScratchPool *pool, EngineKind engine, GError **error)
{
    ServerOptions options = server_or_engine(&pool->options, engine);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->mutex);
    gint64 start = g_get_monotonic_time();

    for (gint64 now = start; now < start + LONGEST_WAIT; now = g_get_monotonic_time())
    {
        for (guint i = pool->idle->len; i-- > 0;)
            if (scratch_suits(g_array_index(pool->idle, Idle, i).scratch, &options))
                return remove_idle(pool, i);
        if (!pool->opening && pool->count < SCRATCH_POOL_MAX &&
            (pool->count == pool->idle->len || now >= start + PATIENCE))
            return open_another(pool, &options, error);
        g_cond_wait_until(&pool->changed, &pool->mutex, now + PATIENCE);
    }
    return status_fail_null(error, STATUS_NO_VERDICT,
                            "too many runs are under way; try again when one ends");
}

void
scratch_pool_give_back(ScratchPool *pool, Scratch *scratch)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->mutex);
    Idle idle = {scratch, g_get_monotonic_time()};

    g_array_append_val(pool->idle, idle);
    g_cond_signal(&pool->changed);
}

void
scratch_pool_trim(ScratchPool *pool, gint64 since)
{
    g_autoptr(GPtrArray) stale = g_ptr_array_new_with_free_func((GDestroyNotify) scratch_close);

    g_mutex_lock(&pool->mutex);
    while (pool->idle->len > 1 && g_array_index(pool->idle, Idle, 0).since < since)
        g_ptr_array_add(stale, remove_idle(pool, 0));
    pool->count -= stale->len;
    g_mutex_unlock(&pool->mutex);
}

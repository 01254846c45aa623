#include "ops/workspace.h"

#include <string.h>

#include "engine/interrupt.h"

/* So that every pooled database and every job can be busy at once. */
#define THREADS (SCRATCH_POOL_MAX + JOBS_MAX_RUNNING)

#define LONGEST_SILENCE (5 * G_TIME_SPAN_SECOND)

const char *const topic_names[TOPICS] = {"library", "history", "jobs", "open_runs"};

/* The mutex guards the members below it, and each task's flag. */
typedef struct Threads
{
    GThreadPool *workers; /* exclusive, so none ends before the workspace does */
    GMutex mutex;
    GCond changed;
    Changes changes;
    gboolean closing;
} Threads;

typedef struct Task
{
    void (*function)(gpointer);
    gpointer data;
    gboolean *done;        /* NULL if nobody waits */
    const gint *interrupt; /* the flag that the waiting thread follows */
} Task;

static void
run_task(gpointer data, gpointer user_data)
{
    g_autofree Task *task = data;
    Threads *threads = user_data;

    interrupt_follow(task->interrupt);
    task->function(task->data);
    interrupt_follow(NULL);
    if (task->done == NULL)
        return;
    g_mutex_lock(&threads->mutex);
    *task->done = TRUE;
    g_cond_broadcast(&threads->changed);
    g_mutex_unlock(&threads->mutex);
}

static void
push_task(Threads *threads, Task task)
{
    g_thread_pool_push(threads->workers, g_memdup2(&task, sizeof task), NULL);
}

void
workspace_launch(Workspace *workspace, void (*function)(gpointer), gpointer data)
{
    push_task(workspace->threads, (Task){function, data, NULL, NULL});
}

void
workspace_perform(Workspace *workspace, void (*function)(gpointer), gpointer data)
{
    Threads *threads = workspace->threads;
    gboolean done = FALSE;

    push_task(threads, (Task){function, data, &done, interrupt_followed()});
    g_mutex_lock(&threads->mutex);
    while (!done)
        g_cond_wait(&threads->changed, &threads->mutex);
    g_mutex_unlock(&threads->mutex);
}

Workspace *
workspace_open(const OpsOptions *options, const char *store_path, GError **error)
{
    Workspace *workspace = g_new0(Workspace, 1);
    Threads *threads = g_new0(Threads, 1);
    Scratch *first = NULL;

    g_mutex_init(&threads->mutex);
    g_cond_init(&threads->changed);
    threads->workers = g_thread_pool_new(run_task, threads, THREADS, TRUE, NULL);
    workspace->threads = threads;
    workspace->options = *options;
    workspace->pool = scratch_pool_new(&options->server);
    workspace->store = store_open(store_path, error);
    if (workspace->store == NULL || (first = scratch_pool_take(workspace->pool, error)) == NULL)
    {
        workspace_close(workspace);
        return NULL;
    }
    scratch_pool_give_back(workspace->pool, first);
    return workspace;
}

void
workspace_wind_down(Workspace *workspace)
{
    Threads *threads = workspace->threads;

    g_mutex_lock(&threads->mutex);
    threads->closing = TRUE;
    g_cond_broadcast(&threads->changed);
    g_mutex_unlock(&threads->mutex);
}

gboolean
workspace_is_closing(Workspace *workspace)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->threads->mutex);

    return workspace->threads->closing;
}

void
workspace_close(Workspace *workspace)
{
    Threads *threads = workspace->threads;

    scratch_pool_free(workspace->pool);
    g_thread_pool_free(threads->workers, FALSE, TRUE);
    g_clear_pointer(&workspace->store, store_close);
    g_mutex_clear(&threads->mutex);
    g_cond_clear(&threads->changed);
    g_free(threads);
    g_free(workspace);
}

void
workspace_announce(Workspace *workspace, Topic topic)
{
    Threads *threads = workspace->threads;

    g_mutex_lock(&threads->mutex);
    threads->changes.counts[topic]++;
    g_cond_broadcast(&threads->changed);
    g_mutex_unlock(&threads->mutex);
}

gboolean
workspace_await(Workspace *workspace, Changes *known)
{
    Threads *threads = workspace->threads;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&threads->mutex);
    gint64 deadline = g_get_monotonic_time() + LONGEST_SILENCE;

    while (!threads->closing && memcmp(known, &threads->changes, sizeof *known) == 0)
        if (!g_cond_wait_until(&threads->changed, &threads->mutex, deadline))
            break;
    *known = threads->changes;
    return !threads->closing;
}

#include "ops/workspace.h"

#include <string.h>

#include "engine/interrupt.h"

/* So that every pooled database and every job can be busy at once. */
#define THREADS (SCRATCH_POOL_MAX + JOBS_MAX_RUNNING)

#define LONGEST_SILENCE (5 * G_TIME_SPAN_SECOND)

const char *const topic_names[TOPICS] = {"assistant", "chat",      "library", "history",
                                         "jobs",      "open_runs", "drafts"};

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
    Workspace *workspace = user_data;

    interrupt_follow(task->interrupt);
    task->function(task->data);
    interrupt_follow(NULL);
    if (task->done == NULL)
        return;
    g_mutex_lock(&workspace->mutex);
    *task->done = TRUE;
    g_cond_broadcast(&workspace->changed);
    g_mutex_unlock(&workspace->mutex);
}

void
workspace_launch(Workspace *workspace, void (*function)(gpointer), gpointer data)
{
    g_thread_pool_push(workspace->workers,
                       g_memdup2(&(Task){function, data, NULL, NULL}, sizeof(Task)), NULL);
}

void
workspace_perform(Workspace *workspace, void (*function)(gpointer), gpointer data)
{
    gboolean done = FALSE;

    g_thread_pool_push(
        workspace->workers,
        g_memdup2(&(Task){function, data, &done, interrupt_followed()}, sizeof(Task)), NULL);
    g_mutex_lock(&workspace->mutex);
    while (!done)
        g_cond_wait(&workspace->changed, &workspace->mutex);
    g_mutex_unlock(&workspace->mutex);
}

Workspace *
workspace_open(const OpsOptions *options, const char *store_path, GError **error)
{
    Workspace *workspace = g_new0(Workspace, 1);
    Scratch *first = NULL;

    g_mutex_init(&workspace->mutex);
    g_mutex_init(&workspace->lists);
    g_cond_init(&workspace->changed);
    workspace->workers = g_thread_pool_new(run_task, workspace, THREADS, TRUE, NULL);
    workspace->jobs = json_array();
    workspace->running = g_ptr_array_new();
    workspace->open_runs = g_ptr_array_new();
    workspace->options = *options;
    workspace->pool = scratch_pool_new(&options->server);
    workspace->store = store_open(store_path, error);
    if (workspace->store == NULL ||
        (first = scratch_pool_take(workspace->pool, ENGINE_UNSET, error)) == NULL)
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
    g_mutex_lock(&workspace->mutex);
    workspace->closing = TRUE;
    g_cond_broadcast(&workspace->changed);
    g_mutex_unlock(&workspace->mutex);
}

gboolean
workspace_is_closing(Workspace *workspace)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->mutex);

    return workspace->closing;
}

void
workspace_close(Workspace *workspace)
{
    scratch_pool_free(workspace->pool);
    g_thread_pool_free(workspace->workers, FALSE, TRUE);
    g_clear_pointer(&workspace->store, store_close);
    g_mutex_clear(&workspace->mutex);
    g_cond_clear(&workspace->changed);
    g_mutex_clear(&workspace->lists);
    json_decref(workspace->jobs);
    g_ptr_array_unref(workspace->running);
    g_ptr_array_unref(workspace->open_runs);
    g_free(workspace);
}

void
workspace_announce(Workspace *workspace, Topic topic)
{
    g_mutex_lock(&workspace->mutex);
    workspace->changes.counts[topic]++;
    g_cond_broadcast(&workspace->changed);
    g_mutex_unlock(&workspace->mutex);
}

gboolean
workspace_await(Workspace *workspace, Changes *known)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->mutex);
    gint64 deadline = g_get_monotonic_time() + LONGEST_SILENCE;

    while (!workspace->closing && memcmp(known, &workspace->changes, sizeof *known) == 0)
        if (!g_cond_wait_until(&workspace->changed, &workspace->mutex, deadline))
            break;
    *known = workspace->changes;
    return !workspace->closing;
}

#include "ops/workspace.h"

#include <string.h>

#include "ops/jobs.h"
#include "ops/open_runs.h"
#include "engine/interrupt.h"

/* So that every berth and every job can be busy at once. */
#define THREADS (BERTHS_MAX + JOBS_MAX_RUNNING)

#define LONGEST_SILENCE (5 * G_TIME_SPAN_SECOND)

const char *const topic_names[TOPICS] = {"library", "history", "jobs", "open_runs"};

/* Where threads meet.  The mutex guards the members below it, and each task's flag. */
typedef struct Hall
{
    GThreadPool *threads; /* exclusive, so none ends before the workspace does */
    GMutex mutex;
    GCond changed;
    Changes changes;
    gboolean closing;
} Hall;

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
    Hall *hall = user_data;

    interrupt_follow(task->interrupt);
    task->function(task->data);
    interrupt_follow(NULL);
    if (task->done == NULL)
        return;
    g_mutex_lock(&hall->mutex);
    *task->done = TRUE;
    g_cond_broadcast(&hall->changed);
    g_mutex_unlock(&hall->mutex);
}

static void
push_task(Hall *hall, Task task)
{
    g_thread_pool_push(hall->threads, g_memdup2(&task, sizeof task), NULL);
}

void
workspace_launch(Workspace *workspace, void (*function)(gpointer), gpointer data)
{
    push_task(workspace->hall, (Task){function, data, NULL, NULL});
}

void
workspace_perform(Workspace *workspace, void (*function)(gpointer), gpointer data)
{
    Hall *hall = workspace->hall;
    gboolean done = FALSE;

    push_task(hall, (Task){function, data, &done, interrupt_followed()});
    g_mutex_lock(&hall->mutex);
    while (!done)
        g_cond_wait(&hall->changed, &hall->mutex);
    g_mutex_unlock(&hall->mutex);
}

Workspace *
workspace_open(const OpsOptions *options, const char *store_path, GError **error)
{
    Workspace *workspace = g_new0(Workspace, 1);
    Hall *hall = g_new0(Hall, 1);
    Scratch *first = NULL;

    g_mutex_init(&hall->mutex);
    g_cond_init(&hall->changed);
    hall->threads = g_thread_pool_new(run_task, hall, THREADS, TRUE, NULL);
    workspace->hall = hall;
    workspace->options = *options;
    workspace->berths = berths_new(&options->server);
    workspace->jobs = jobs_new();
    workspace->open_runs = open_runs_new();
    workspace->store = store_open(store_path, error);
    if (workspace->store == NULL || (first = berths_take(workspace->berths, error)) == NULL)
    {
        workspace_close(workspace);
        return NULL;
    }
    berths_give_back(workspace->berths, first);
    return workspace;
}

void
workspace_wind_down(Workspace *workspace)
{
    Hall *hall = workspace->hall;

    jobs_stop_all(workspace->jobs);
    g_mutex_lock(&hall->mutex);
    hall->closing = TRUE;
    g_cond_broadcast(&hall->changed);
    g_mutex_unlock(&hall->mutex);
}

void
workspace_close(Workspace *workspace)
{
    Hall *hall = workspace->hall;

    workspace_wind_down(workspace);
    open_runs_free(workspace);
    berths_free(workspace->berths);
    g_thread_pool_free(hall->threads, FALSE, TRUE);
    jobs_free(workspace->jobs);
    g_clear_pointer(&workspace->store, store_close);
    g_mutex_clear(&hall->mutex);
    g_cond_clear(&hall->changed);
    g_free(hall);
    g_free(workspace);
}

void
workspace_tidy(Workspace *workspace, double idle_seconds)
{
    gint64 since = g_get_monotonic_time() - (gint64) (idle_seconds * G_TIME_SPAN_SECOND);

    open_runs_trim(workspace, since);
    berths_trim(workspace->berths, since);
}

void
workspace_announce(Workspace *workspace, Topic topic)
{
    Hall *hall = workspace->hall;

    g_mutex_lock(&hall->mutex);
    hall->changes.counts[topic]++;
    g_cond_broadcast(&hall->changed);
    g_mutex_unlock(&hall->mutex);
}

gboolean
workspace_await(Workspace *workspace, Changes *known)
{
    Hall *hall = workspace->hall;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hall->mutex);
    gint64 deadline = g_get_monotonic_time() + LONGEST_SILENCE;

    while (!hall->closing && memcmp(known, &hall->changes, sizeof *known) == 0)
        if (!g_cond_wait_until(&hall->changed, &hall->mutex, deadline))
            break;
    *known = hall->changes;
    return !hall->closing;
}

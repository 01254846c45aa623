/*
 * workspace.h
 *    What lasts from one call of api.h to the next: warm scratch databases, the
 *    store, open runs and jobs.  Any thread may call.
 */
#ifndef ISOLATE_OPS_WORKSPACE_H
#define ISOLATE_OPS_WORKSPACE_H

#include "ops/scratch_pool.h"
#include "ops/ops.h"
#include "store/store.h"

#define JOBS_MAX_RUNNING 4

/* What can change.  A listener hears only that it has, and asks again. */
typedef enum Topic
{
    TOPIC_ASSISTANT,
    TOPIC_CHAT,
    TOPIC_LIBRARY,
    TOPIC_HISTORY,
    TOPIC_JOBS,
    TOPIC_OPEN_RUNS,
    TOPIC_DRAFTS,
    TOPICS
} Topic;

extern const char *const topic_names[TOPICS];

/* How often each topic has changed. */
typedef struct Changes
{
    guint counts[TOPICS];
} Changes;

typedef struct Workspace
{
    /* These do not change, and each guards itself. */
    OpsOptions options;
    Store *store;
    struct Assistant *assistant; /* under "serve" alone, which opens and closes it */
    ScratchPool *pool;
    GThreadPool *workers; /* exclusive, so none ends before the workspace does */

    /* For workspace.c.  The mutex guards these, and each task's flag. */
    GMutex mutex;
    GCond changed;
    Changes changes;
    gboolean closing;

    /* For jobs.c and open_runs.c, which say what else this mutex guards.  It is taken first. */
    GMutex lists;
    json_t *jobs;       /* the record of each that runs, or that could not be stored */
    GPtrArray *running; /* Job */
    GPtrArray *open_runs;
    json_int_t last_handle;
} Workspace;

/* Starts a server at once, to fail early.  The options' strings must outlive the workspace. */
extern Workspace *workspace_open(const OpsOptions *options, const char *store_path, GError **error);

/* For api_close().  It waits for the jobs, and no run may be open. */
extern void workspace_close(Workspace *workspace);

/* Has the jobs stop, and releases those who wait for changes. */
extern void workspace_wind_down(Workspace *workspace);
extern gboolean workspace_is_closing(Workspace *workspace);

/* Runs the function on a thread that may start clusters, with or without waiting for it. */
extern void workspace_perform(Workspace *workspace, void (*function)(gpointer), gpointer data);
extern void workspace_launch(Workspace *workspace, void (*function)(gpointer), gpointer data);

extern void workspace_announce(Workspace *workspace, Topic topic);

/* Waits until the counts differ from these, or for a while, and updates them.  FALSE at the end. */
extern gboolean workspace_await(Workspace *workspace, Changes *known);

#endif

/*
 * The workspace's "lists" guards each run's "busy", "moved" and "view".  Whoever sets
 * "busy" has the run's stepper to itself, and uses it with the mutex released.
 */
#include "ops/open_runs.h"

#include "ops/api_scenarios.h"
#include "ops/stepper.h"
#include "report/html_trace.h"

typedef struct OpenRun
{
    json_int_t handle;
    Scenario *scenario;
    Stepper *stepper;
    gboolean busy;
    gint64 moved;
    json_t *view; /* as its last move left it; NULL while it opens */
} OpenRun;

/* The caller has made the run busy. */
static void
close_run(Workspace *workspace, OpenRun *run)
{
    if (run->stepper != NULL)
        stepper_close(run->stepper, NULL, NULL, NULL);
    g_mutex_lock(&workspace->lists);
    g_ptr_array_remove(workspace->open_runs, run);
    g_mutex_unlock(&workspace->lists);
    g_clear_pointer(&run->scenario, scenario_free);
    json_decref(run->view);
    g_free(run);
    workspace_announce(workspace, TOPIC_OPEN_RUNS);
}

void
open_runs_trim(Workspace *workspace, gint64 since)
{
    g_autoptr(GPtrArray) stale = g_ptr_array_new();

    g_mutex_lock(&workspace->lists);
    ptr_array_foreach(OpenRun, run, workspace->open_runs)
    {
        if (run->busy || run->moved >= since)
            continue;
        run->busy = TRUE;
        g_ptr_array_add(stale, run);
    }
    g_mutex_unlock(&workspace->lists);
    for (guint i = 0; i < stale->len; i++)
        close_run(workspace, stale->pdata[i]);
}

/* Called with the mutex held. */
static OpenRun *
find(const Workspace *workspace, const json_t *arguments, GError **error)
{
    ptr_array_foreach(OpenRun, run, workspace->open_runs)
        if (run->handle == member_number(arguments, "handle") && run->view != NULL)
            return run;
    return status_fail_null(error, STATUS_BAD_INPUT,
                            "no open run has that handle; an idle run gets closed");
}

static OpenRun *
seize(Workspace *workspace, const json_t *arguments, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);
    OpenRun *run = find(workspace, arguments, error);

    if (run == NULL ||
        (run->busy && !status_fail(error, STATUS_BAD_INPUT, "that run is in the middle of a step")))
        return NULL;
    run->busy = TRUE;
    return run;
}

static OpenRun *
seize_new(Workspace *workspace, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);

    if (workspace->open_runs->len >= OPEN_RUNS_MAX)
        return status_fail_null(error, STATUS_BAD_INPUT, "%d runs are open already; close one",
                                OPEN_RUNS_MAX);

    OpenRun *run = g_new(OpenRun, 1);

    *run = (OpenRun){.handle = ++workspace->last_handle, .busy = TRUE};
    g_ptr_array_add(workspace->open_runs, run);
    return run;
}

/* Lets go of the run, and returns a new reference to its view if the move went well. */
static json_t *
release(Workspace *workspace, OpenRun *run, gboolean ok)
{
    const TraceStep *next = stepper_next(run->stepper);
    json_t *view = json_pack("{s:I, s:o?, s:o}", "handle", run->handle, "next",
                             next != NULL ? json_integer(next->number) : NULL, "trace",
                             html_trace(stepper_trace(run->stepper)));
    json_t *result = ok ? json_incref(view) : NULL;

    g_mutex_lock(&workspace->lists);
    json_decref(run->view);
    run->view = view;
    run->moved = g_get_monotonic_time();
    run->busy = FALSE;
    g_mutex_unlock(&workspace->lists);
    workspace_announce(workspace, TOPIC_OPEN_RUNS);
    return result;
}

static API_HANDLER(open_runs_open)
{
    OpenRun *run = seize_new(workspace, error);
    OpsOptions options;

    if (run == NULL)
        return NULL;
    run->scenario = api_load(workspace, arguments, error);
    if (run->scenario != NULL && api_options(workspace, arguments, &options, error))
    {
        options.run.glance = TRUE;
        run->stepper = stepper_open(run->scenario, &options, error);
    }
    if (run->stepper != NULL)
        return release(workspace, run, TRUE);
    close_run(workspace, run);
    return NULL;
}

static API_HANDLER(open_runs_step)
{
    const char *session = member_text(arguments, "session");
    const char *sql = member_text(arguments, "sql");
    json_int_t count = member_number(arguments, "count");
    OpenRun *run = NULL;

    if ((session == NULL) != (sql == NULL))
        status_fail(error, STATUS_BAD_INPUT, "give both \"session\" and \"sql\", or neither");
    else if (json_object_get(arguments, "count") != NULL && (sql != NULL || count < 1))
        status_fail(error, STATUS_BAD_INPUT, "\"count\" must be 1 or more, and takes no \"sql\"");
    else
        run = seize(workspace, arguments, error);
    if (run == NULL)
        return NULL;
    return release(workspace, run,
                   sql != NULL ? stepper_type(run->stepper, session, sql, error)
                               : stepper_forward(run->stepper, count, error));
}

static API_HANDLER(open_runs_back)
{
    OpenRun *run = seize(workspace, arguments, error);

    if (run == NULL)
        return NULL;
    stepper_back(run->stepper, 1);
    return release(workspace, run, TRUE);
}

static API_HANDLER(open_runs_close)
{
    OpenRun *run = seize(workspace, arguments, error);

    if (run == NULL)
        return NULL;
    close_run(workspace, run);
    return json_object();
}

static API_HANDLER(open_runs_inspect)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);
    const OpenRun *run = find(workspace, arguments, error);

    return run != NULL ? json_incref(run->view) : NULL;
}

static json_t *
open_runs_list(Workspace *workspace, json_t *arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);
    json_t *runs = json_array();

    ptr_array_foreach(const OpenRun, run, workspace->open_runs)
        if (run->view != NULL)
            json_array_append_new(
                runs, json_pack("{s:I, s:s}", "handle", run->handle, "name", run->scenario->name));
    return json_pack("{s:o}", "runs", runs);
}

/* clang-format off */
#define HANDLE {"handle", JSON_INTEGER, TRUE, "An open run's handle"}

const ApiOperation open_run_operations[] = {
    {"open", "Run a scenario's set-up, and keep the run open to be stepped",
     ARGUMENTS(SUBJECT), TRUE, open_runs_open},
    {"step", "Send an open run's next step or, given both, this SQL on this session",
     ARGUMENTS(HANDLE, {"session", JSON_STRING, FALSE, "A session's name; a new one opens a session"},
               {"sql", JSON_STRING, FALSE, "SQL to send"},
               {"count", JSON_INTEGER, FALSE, "Send up to this many of the scenario's steps; 1 by default"}), TRUE, open_runs_step},
    {"back", "Take back an open run's last step", ARGUMENTS(HANDLE), TRUE, open_runs_back},
    {"inspect", "Give an open run's trace so far", ARGUMENTS(HANDLE), FALSE, open_runs_inspect},
    {"close", "End an open run", ARGUMENTS(HANDLE), TRUE, open_runs_close},
    {"open_runs", "List the open runs", NO_ARGUMENTS, FALSE, open_runs_list},
    {0}};
/* clang-format on */

/* The mutex guards the list, and each job's "stopping" and "record". */
#include "ops/jobs.h"

#include "ops/api_scenarios.h"
#include "ops/searches.h"
#include "report/results.h"
#include "report/json.h"

#define JOBS_MAX_KEPT 50

typedef struct Job Job;

/* Does a job's work on a thread of the workspace, and returns its report's members or fails. */
typedef json_t *(*JobWork)(Job *job, GError **error);

struct Job
{
    Workspace *workspace;
    JobWork work;
    Scenario *scenario; /* until it ends */
    OpsOptions options;
    gboolean stopping;
    json_t *record; /* its members are replaced, never changed, so a shallow copy is safe to use */
};

struct Jobs
{
    GMutex mutex;
    GPtrArray *jobs; /* oldest first */
    json_int_t last_number;
    guint running;
};

static void
job_free(gpointer data)
{
    Job *job = data;

    json_decref(job->record);
    g_free(job);
}

Jobs *
jobs_new(void)
{
    Jobs *jobs = g_new0(Jobs, 1);

    g_mutex_init(&jobs->mutex);
    jobs->jobs = g_ptr_array_new_with_free_func(job_free);
    return jobs;
}

void
jobs_free(Jobs *jobs)
{
    g_ptr_array_unref(jobs->jobs);
    g_mutex_clear(&jobs->mutex);
    g_free(jobs);
}

/* Takes over the job's newest progress.  Returns FALSE once it is to stop. */
static gboolean
job_report(Job *job, json_t *progress)
{
    g_mutex_lock(&job->workspace->jobs->mutex);
    json_object_set_new(job->record, "progress", progress);
    job->stopping |= workspace_is_closing(job->workspace);

    gboolean going_on = !job->stopping;

    g_mutex_unlock(&job->workspace->jobs->mutex);
    workspace_announce(job->workspace, TOPIC_JOBS);
    return going_on;
}

static void
work_on(gpointer data)
{
    Job *job = data;
    Workspace *workspace = job->workspace;
    g_autoptr(GError) error = NULL;
    json_t *result = json_report_with_format(job->work(job, &error));
    g_autofree char *message = error != NULL ? g_utf8_make_valid(error->message, -1) : NULL;

    g_mutex_lock(&workspace->jobs->mutex);

    const char *ending = job->stopping ? "stopped" : "finished";

    json_object_update_new(job->record, json_pack("{s:s, s:o?, s:s?}", "state",
                                                  result != NULL ? ending : "failed", "result",
                                                  result, "failure", message));
    g_clear_pointer(&job->scenario, scenario_free);
    workspace->jobs->running--;
    g_mutex_unlock(&workspace->jobs->mutex);
    workspace_announce(workspace, TOPIC_JOBS);
}

static void
forget_oldest(Jobs *jobs)
{
    for (guint i = 0; jobs->jobs->len > JOBS_MAX_KEPT; i++)
        if (((Job *) jobs->jobs->pdata[i])->scenario == NULL)
            g_ptr_array_remove_index(jobs->jobs, i);
}

static json_t *
jobs_start(Workspace *workspace, const char *kind, JobWork work, json_t *arguments, GError **error)
{
    Jobs *jobs = workspace->jobs;
    g_autoptr(Scenario) scenario = api_load_to_search(workspace, arguments, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&jobs->mutex);
    OpsOptions options;

    if (scenario == NULL || !api_options(workspace, arguments, &options, error) ||
        (jobs->running >= JOBS_MAX_RUNNING &&
         !status_fail(error, STATUS_BAD_INPUT, "%d jobs are running already; stop one",
                      JOBS_MAX_RUNNING)))
        return NULL;

    Job *job = g_new(Job, 1);
    json_t *record = json_pack("{s:I, s:s, s:s, s:s, s:O, s:n, s:n, s:n}", "job",
                               ++jobs->last_number, "kind", kind, "name", scenario->name, "state",
                               "running", "request", arguments, "progress", "result", "failure");

    *job = (Job){workspace, work, g_steal_pointer(&scenario), options, FALSE, record};
    g_ptr_array_add(jobs->jobs, job);
    jobs->running++;
    forget_oldest(jobs);
    workspace_launch(workspace, work_on, job);
    workspace_announce(workspace, TOPIC_JOBS);
    return json_copy(record);
}

static json_t *
look_up(Jobs *jobs, const json_t *arguments, gboolean stop, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&jobs->mutex);

    for (guint i = 0; i < jobs->jobs->len; i++)
    {
        Job *job = jobs->jobs->pdata[i];

        if (member_number(job->record, "job") != member_number(arguments, "job"))
            continue;
        job->stopping |= stop;
        return json_copy(job->record);
    }
    status_fail(error, STATUS_BAD_INPUT, "there is no such job; jobs last until the server stops");
    return NULL;
}

static API_HANDLER(jobs_get)
{
    return look_up(workspace->jobs, arguments, FALSE, error);
}

static API_HANDLER(jobs_stop)
{
    return look_up(workspace->jobs, arguments, TRUE, error);
}

static json_t *
jobs_list(Workspace *workspace, json_t *arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    Jobs *jobs = workspace->jobs;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&jobs->mutex);
    json_t *records = json_array();

    for (guint i = jobs->jobs->len; i-- > 0;)
    {
        json_t *record = json_copy(((Job *) jobs->jobs->pdata[i])->record);

        json_object_del(record, "request");
        json_object_del(record, "result");
        json_array_append_new(records, record);
    }
    return json_pack("{s:o}", "jobs", records);
}

static gboolean
report_search(const Search *search, gpointer job)
{
    g_autofree char *line = search_progress_line(search);

    return job_report(job, json_string(line));
}

/* It goes on past the first violation, since whoever watches can stop it. */
static json_t *
explore(Job *job, GError **error)
{
    SearchOptions how = {.all = TRUE, .declared_too = TRUE, .progress = report_search, .data = job};
    g_autoptr(Search) search = ops_explore(job->scenario, &job->options, &how, error);

    return search != NULL ? search_json(search) : NULL;
}

static API_HANDLER(api_explore)
{
    return jobs_start(workspace, "explore", explore, arguments, error);
}

static gboolean
report_shrinkage(const Shrinkage *shrinkage, gpointer job)
{
    g_autofree char *line = shrink_progress_line(shrinkage);

    return job_report(job, json_string(line));
}

static json_t *
shrink(Job *job, GError **error)
{
    ShrinkOptions how = {.search = {.progress = report_search, .data = job},
                         .progress = report_shrinkage};
    g_autoptr(Shrinkage) shrinkage = ops_shrink(job->scenario, &job->options, &how, error);

    return shrinkage != NULL ? shrink_json(shrinkage) : NULL;
}

static API_HANDLER(api_shrink)
{
    return jobs_start(workspace, "shrink", shrink, arguments, error);
}

static gboolean
report_remedy(const Search *search, gpointer job)
{
    g_autofree char *line = search_progress_line(search);
    const char *title = search->scenario->description;

    return job_report(job, json_sprintf("%s\n%s", title != NULL ? title : "", line));
}

static json_t *
fix(Job *job, GError **error)
{
    SearchOptions how = {.progress = report_remedy, .data = job};
    g_autoptr(Fix) found = ops_fix(job->scenario, &job->options, &how, error);

    return found != NULL ? fix_json(found) : NULL;
}

static API_HANDLER(api_fix)
{
    return jobs_start(workspace, "fix", fix, arguments, error);
}

/* clang-format off */
#define JOB {"job", JSON_INTEGER, TRUE, "A job's number"}

const ApiOperation job_operations[] = {
    {"explore", "Start a job that tries every order of the sessions' steps",
     ARGUMENTS(SUBJECT), FALSE, api_explore},
    {"shrink", "Start a job that finds the fewest steps that still fail",
     ARGUMENTS(SUBJECT), FALSE, api_shrink},
    {"fix", "Start a job that finds changes that remove the failure, each proved by exploring",
     ARGUMENTS(SUBJECT), FALSE, api_fix},
    {"job", "Give a job's progress and, once it has ended, its result",
     ARGUMENTS(JOB), FALSE, jobs_get},
    {"stop", "Stop a job, keeping what it has found", ARGUMENTS(JOB), FALSE, jobs_stop},
    {"jobs", "List the jobs, newest first", NO_ARGUMENTS, FALSE, jobs_list},
    {0}};
/* clang-format on */

/* The workspace's "lists" guards each job's "stopping" and "record". */
#include "ops/jobs.h"

#include "ops/api_scenarios.h"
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
    Scenario *scenario;
    OpsOptions options;
    gboolean stopping;
    json_t *record; /* its members are replaced, never changed, so a shallow copy is safe to use */
    gboolean whole_statements;
    gboolean no_reduce;
};

/* Takes over the line on the job's progress.  Returns FALSE once it is to stop. */
static gboolean
job_report(Job *job, char *line)
{
    g_mutex_lock(&job->workspace->lists);
    json_object_set_new(job->record, "progress", json_string(line));
    g_free(line);
    job->stopping |= workspace_is_closing(job->workspace);

    gboolean going_on = !job->stopping;

    g_mutex_unlock(&job->workspace->lists);
    workspace_announce(job->workspace, TOPIC_JOBS);
    return going_on;
}

static void
work_on(gpointer data)
{
    g_autofree Job *job = data;
    Workspace *workspace = job->workspace;
    g_autoptr(GError) error = NULL;
    json_t *result = json_report_with_format(job->work(job, &error));
    g_autofree char *message = error != NULL ? g_utf8_make_valid(error->message, -1) : NULL;

    g_mutex_lock(&workspace->lists);

    const char *ending = job->stopping ? "stopped" : "finished";

    json_object_update_new(job->record, json_pack("{s:s, s:o?, s:s?}", "state",
                                                  result != NULL ? ending : "failed", "result",
                                                  result, "failure", message));
    scenario_free(job->scenario);
    g_ptr_array_remove(workspace->running, job);
    g_mutex_unlock(&workspace->lists);
    workspace_announce(workspace, TOPIC_JOBS);
}

static void
forget_oldest(json_t *records)
{
    for (gsize i = 0; json_array_size(records) > JOBS_MAX_KEPT; i++)
        if (!member_equals(json_array_get(records, i), "state", "running"))
            json_array_remove(records, i);
}

static json_t *
jobs_start(Workspace *workspace, const char *kind, JobWork work, json_t *arguments, GError **error)
{
    g_autoptr(Scenario) scenario = api_load_to_search(workspace, arguments, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);
    OpsOptions options;

    if (scenario == NULL || !api_options(workspace, arguments, &options, error) ||
        (workspace->running->len >= JOBS_MAX_RUNNING &&
         !status_fail(error, STATUS_BAD_INPUT, "%d jobs are running already; stop one",
                      JOBS_MAX_RUNNING)))
        return NULL;

    Job *job = g_new(Job, 1);
    json_t *record = json_pack("{s:I, s:s, s:s, s:s, s:O, s:n, s:n, s:n}", "job",
                               ++workspace->last_job, "kind", kind, "name", scenario->name, "state",
                               "running", "request", arguments, "progress", "result", "failure");

    *job = (Job){workspace,
                 work,
                 g_steal_pointer(&scenario),
                 options,
                 FALSE,
                 record,
                 member_is_true(arguments, "whole_statements"),
                 member_is_true(arguments, "no_reduce")};
    g_ptr_array_add(workspace->running, job);
    json_array_append_new(workspace->jobs, record);
    forget_oldest(workspace->jobs);
    workspace_launch(workspace, work_on, job);
    workspace_announce(workspace, TOPIC_JOBS);
    return json_copy(record);
}

static API_HANDLER(jobs_get)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);

    json_foreach(record, workspace->jobs)
        if (member_number(record, "job") == member_number(arguments, "job"))
            return json_copy(record);
    return status_fail_null(error, STATUS_BAD_INPUT,
                            "there is no such job; jobs last until the server stops");
}

static API_HANDLER(jobs_stop)
{
    g_mutex_lock(&workspace->lists);
    ptr_array_foreach(Job, job, workspace->running)
        job->stopping |= member_number(job->record, "job") == member_number(arguments, "job");
    g_mutex_unlock(&workspace->lists);
    return jobs_get(workspace, arguments, error);
}

static json_t *
jobs_list(Workspace *workspace, json_t *arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);
    json_t *records = json_array();

    json_foreach(record, workspace->jobs)
        json_array_insert_new(
            records, 0,
            members_copy(json_object(), record,
                         NAMES("job", "kind", "name", "state", "progress", "failure")));
    return json_pack("{s:o}", "jobs", records);
}

static gboolean
report_search(const Search *search, gpointer job)
{
    return job_report(job, search_progress_line(search));
}

/* It goes on past the first violation, since whoever watches can stop it. */
static json_t *
explore(Job *job, GError **error)
{
    SearchOptions how = {.all = TRUE,
                         .no_reduce = job->no_reduce,
                         .whole_statements = job->whole_statements,
                         .declared_too = TRUE,
                         .progress = report_search,
                         .data = job};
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
    return job_report(job, shrink_progress_line(shrinkage));
}

static json_t *
shrink(Job *job, GError **error)
{
    ShrinkOptions how = {.search = {.whole_statements = job->whole_statements,
                                    .progress = report_search,
                                    .data = job},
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

    return job_report(job, g_strdup_printf("%s\n%s", title != NULL ? title : "", line));
}

static json_t *
fix(Job *job, GError **error)
{
    SearchOptions how = {
        .whole_statements = job->whole_statements, .progress = report_remedy, .data = job};
    g_autoptr(Fix) found = ops_fix(job->scenario, &job->options, &how, 0, error);

    return found != NULL ? fix_json(found) : NULL;
}

static API_HANDLER(api_fix)
{
    return jobs_start(workspace, "fix", fix, arguments, error);
}

/* clang-format off */
#define SEARCHED SUBJECT, {"whole_statements", JSON_TRUE, FALSE, \
    "Never switch sessions inside a step that does not wait"}
#define JOB {"job", JSON_INTEGER, TRUE, "A job's number"}

const ApiOperation job_operations[] = {
    {"explore", "Start a job that tries every order of the sessions' steps",
     ARGUMENTS(SEARCHED, {"no_reduce", JSON_TRUE, FALSE, "Run even the orders that cannot differ"}),
     FALSE, api_explore},
    {"shrink", "Start a job that finds the fewest steps that still fail",
     ARGUMENTS(SEARCHED), FALSE, api_shrink},
    {"fix", "Start a job that finds changes that remove the failure, each proved by exploring",
     ARGUMENTS(SEARCHED), FALSE, api_fix},
    {"job", "Give a job's progress and, once it has ended, its result",
     ARGUMENTS(JOB), FALSE, jobs_get},
    {"stop", "Stop a job, keeping what it has found", ARGUMENTS(JOB), FALSE, jobs_stop},
    {"jobs", "List the jobs, newest first", NO_ARGUMENTS, FALSE, jobs_list},
    {0}};
/* clang-format on */

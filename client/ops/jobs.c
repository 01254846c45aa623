/*
 * A job is in the store from its start, which gives it its number.  While it runs, its record
 * in the workspace stands in for that one.  The workspace's "lists" guards those records, and
 * each job's "stopping".
 */
#include "ops/jobs.h"

#include "ops/api_scenarios.h"
#include "report/results.h"
#include "report/json.h"

/* What the store says of a job until it ends. */
#define UNENDED "isolate was stopped before this job ended, or another isolate is still running it"

#define LISTED NAMES("job", "time", "kind", "name", "state", "progress", "failure", "outcome")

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
    const char *to; /* in the record's request */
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

/* Returns the job's number, or 0 on failure.  A record with no number gets one. */
static json_int_t
keep(Workspace *workspace, json_t *record, GError **error)
{
    g_autoptr(json_t) rows =
        store_query(workspace->store, QUERY_KEEP_JOB,
                    json_pack("[O?, o, O]", json_object_get(record, "job"),
                              members_copy(json_object(), record, LISTED), record),
                    error);

    return json_integer_value(json_array_get(rows, 0));
}

/* Called with the mutex held.  The place of the job's record, or the number of records. */
static gsize
find_record(const Workspace *workspace, json_int_t number)
{
    json_foreach(record, workspace->jobs)
        if (member_number(record, "job") == number)
            return record_index;
    return json_array_size(workspace->jobs);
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

    json_object_update_new(job->record,
                           json_pack("{s:s, s:o?, s:s?, s:O*}", "state",
                                     result != NULL ? ending : "failed", "result", result,
                                     "failure", message, "outcome",
                                     page_headline(json_object_get(result, "verdict"))));

    json_int_t kept = keep(workspace, job->record, NULL);

    if (kept != 0)
        json_array_remove(workspace->jobs, find_record(workspace, kept));
    scenario_free(job->scenario);
    g_ptr_array_remove(workspace->running, job);
    g_mutex_unlock(&workspace->lists);
    workspace_announce(workspace, TOPIC_JOBS);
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

    g_autoptr(json_t) record = json_pack(
        "{s:I, s:s, s:s, s:s, s:O, s:n, s:n, s:s}", "time",
        (json_int_t) (g_get_real_time() / G_TIME_SPAN_SECOND), "kind", kind, "name", scenario->name,
        "state", "failed", "request", arguments, "progress", "result", "failure", UNENDED);
    json_int_t number = keep(workspace, record, error);

    if (number == 0)
        return NULL;
    json_object_update_new(
        record, json_pack("{s:I, s:s, s:n}", "job", number, "state", "running", "failure"));

    Job *job = g_new(Job, 1);

    *job = (Job){workspace,
                 work,
                 g_steal_pointer(&scenario),
                 options,
                 FALSE,
                 record,
                 member_is_true(arguments, "whole_statements"),
                 member_is_true(arguments, "no_reduce"),
                 member_text(arguments, "to")};
    g_ptr_array_add(workspace->running, job);
    json_array_append(workspace->jobs, record);
    workspace_launch(workspace, work_on, job);
    workspace_announce(workspace, TOPIC_JOBS);
    return json_copy(record);
}

static API_HANDLER(jobs_get)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);
    json_int_t number = member_number(arguments, "job");
    json_t *record = json_array_get(workspace->jobs, find_record(workspace, number));

    if (record != NULL)
        return json_copy(record);

    g_autoptr(json_t) rows =
        store_query(workspace->store, QUERY_JOB, json_pack("[I]", number), error);

    record = json_object_get(json_array_get(rows, 0), "record");
    if (rows != NULL && record == NULL)
        status_fail(error, STATUS_BAD_INPUT, "there is no such job; the last %d are kept",
                    STORE_MAX_JOBS);
    json_object_set_new(record, "job", json_integer(number));
    return json_incref(record);
}

Scenario *
jobs_load_subject(Workspace *workspace, json_t *arguments, GError **error)
{
    g_autoptr(json_t) job = jobs_get(workspace, arguments, error);
    g_autoptr(json_t) request = json_copy(json_object_get(job, "request"));

    return job != NULL ? api_load_to_search(workspace, request, error) : NULL;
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
jobs_list(Workspace *workspace, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lists);
    g_autoptr(json_t) rows = store_query(workspace->store, QUERY_JOBS, NULL, error);
    json_t *records = rows != NULL ? json_array() : NULL;

    json_foreach(row, rows)
    {
        const json_t *own =
            json_array_get(workspace->jobs, find_record(workspace, member_number(row, "job")));

        json_array_append_new(
            records, members_copy(members_copy(json_object(), row, NAMES("job")),
                                  own != NULL ? own : json_object_get(row, "summary"), LISTED));
    }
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
    ShrinkOptions how = {.to = job->to,
                         .search = {.whole_statements = job->whole_statements,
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
     ARGUMENTS(SEARCHED, {"to", JSON_STRING, FALSE, "What to keep: a violation's code or kind"}),
     FALSE, api_shrink},
    {"fix", "Start a job that finds changes that remove the failure, each proved by exploring",
     ARGUMENTS(SEARCHED), FALSE, api_fix},
    {"job", "Give a job's progress and, once it has ended, its result",
     ARGUMENTS(JOB), FALSE, jobs_get},
    {"stop", "Stop a job, keeping what it has found", ARGUMENTS(JOB), FALSE, jobs_stop},
    {"jobs", "List the jobs, newest first", NO_ARGUMENTS, FALSE, jobs_list},
    {0}};
/* clang-format on */

#include "ops/api_runs.h"

#include "replay/serial.h"
#include "ops/api_scenarios.h"
#include "ops/compare.h"
#include "ops/jobs.h"
#include "report/html.h"
#include "report/json.h"
#include "report/html_trace.h"
#include "report/page.h"
#include "run/schedule.h"
#include "run/verdict.h"
#include "search/violation.h"

static json_t *
log_lines(const Trace *trace)
{
    json_t *lines = json_array();

    ptr_array_foreach(const TraceStep, step, trace->steps)
        for (guint j = 0; step->reply != NULL && j < step->reply->log->len; j++)
            json_array_append_new(lines, json_pack("{s:i, s:b, s:s}", "step", step->number,
                                                   "waiting", j < step->reply->log_until_wait,
                                                   "message", step->reply->log->pdata[j]));
    return lines;
}

/*
 * What a report leaves out, because it differs from one run to the next, and a live page
 * shows: xids, pids, snapshots' bounds and the server's log.  NULL if it cannot be had.
 */
static json_t *
read_identities(Scratch *scratch, const Trace *trace)
{
    g_autofree char *text =
        trace->error == NULL && scratch->engine->observer->read_identities != NULL
            ? scratch->engine->observer->read_identities(scratch)
            : NULL;
    json_t *identities = text != NULL ? json_loads(text, 0, NULL) : NULL;

    if (identities != NULL)
        json_object_set_new(identities, "log", log_lines(trace));
    return identities;
}

/* A counterexample declares nothing, so that it can be kept as a failing test. */
static void
declare_like(const Scenario *original, Scenario *scenario, const Trace *trace)
{
    g_autoptr(GPtrArray) shown = violations_in(trace, NULL, TRUE);

    ptr_array_foreach(const Violation, violation, shown)
        if (violation_is_declared(violation, original, trace_level(trace)))
            violation_declare(violation, scenario);
}

static json_t *
run_in(Scratch *scratch, Scenario *scenario, const Scenario *original, const RunOptions *options)
{
    g_autoptr(Trace) trace = schedule_run(scratch, scenario, options);
    json_t *identities = read_identities(scratch, trace);

    serial_judge(scratch, trace, options);
    if (original != NULL && trace->error == NULL)
        declare_like(original, scenario, trace);
    verdict_check_expectations(trace);
    return json_pack("{s:o, s:o?}", "trace", html_trace(trace), "identities", identities);
}

static json_t *
summarize(const json_t *trace, const json_t *request)
{
    json_t *summary = json_pack("{s:b}", "composed", json_object_get(request, "schedule") != NULL);
    json_t *findings = json_array();

    members_copy(summary, trace, NAMES("name", "isolation", "level", "error", "complete"));
    json_object_set(summary, "outcome", page_headline(json_object_get(trace, "verdict")));
    json_foreach(item, json_object_get(trace, "anomalies"))
        json_array_append(findings, json_object_get(item, "name"));
    json_foreach(item, json_object_get(trace, "invariants"))
        if (json_is_false(json_object_get(item, "holds")))
            json_array_append_new(findings, json_string("broken invariant"));
    json_foreach(item, json_object_get(trace, "steps"))
        if (member_text(item, "sqlstate") != NULL)
            json_array_append_new(findings,
                                  json_sprintf("error %s", member_text(item, "sqlstate")));
        else if (g_str_equal(member_text(item, "state"), "blocked"))
            json_array_append_new(findings, json_string("ends blocked"));
    json_object_set_new(summary, "findings", findings);
    return summary;
}

/* Adds the run's number to the result. */
static gboolean
remember(Workspace *workspace, json_t *result, GError **error)
{
    json_t *summary =
        summarize(json_object_get(result, "trace"), json_object_get(result, "request"));
    g_autoptr(json_t) rows =
        store_query(workspace->store, QUERY_ADD_RUN, json_pack("[o, O]", summary, result), error);

    if (rows == NULL)
        return FALSE;
    json_object_set(result, "run", json_array_get(rows, 0));
    workspace_announce(workspace, TOPIC_HISTORY);
    return TRUE;
}

static API_HANDLER(api_run)
{
    g_autoptr(Scenario) scenario = api_load(workspace, arguments, error);
    OpsOptions options;
    Scratch *scratch;

    if (scenario == NULL || !api_options(workspace, arguments, &options, error) ||
        (scratch = scratch_pool_take(workspace->pool, scenario->engine, error)) == NULL)
        return NULL;
    options.run.inspect = options.run.glance = options.run.protocol = TRUE;

    g_autoptr(Scenario) original =
        json_object_get(arguments, "job") != NULL && json_object_get(arguments, "schedule") == NULL
            ? jobs_load_subject(workspace, arguments, NULL)
            : NULL;
    g_autoptr(json_t) result = run_in(scratch, scenario, original, &options.run);

    scratch_pool_give_back(workspace->pool, scratch);
    json_object_set(result, "request", arguments);
    return remember(workspace, result, error) ? g_steal_pointer(&result) : NULL;
}

static json_t *
api_history(Workspace *workspace, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    return json_pack("{s:o}", "runs", store_query(workspace->store, QUERY_RUNS, NULL, error));
}

/* A run of 0.1 did not keep its text, which is that of the newest revision at its time. */
static void
find_revision(Workspace *workspace, json_t *request, json_int_t time)
{
    g_autoptr(json_t) rows =
        json_object_get(request, "text") == NULL
            ? store_query(workspace->store, QUERY_TEXT_THEN,
                          json_pack("[s?, I]", member_text(request, "scenario"), time), NULL)
            : NULL;

    members_copy(request, json_array_get(rows, 0), NAMES("text"));
}

static json_t *
recall(Workspace *workspace, json_int_t run, GError **error)
{
    g_autoptr(json_t) rows = store_query(workspace->store, QUERY_RUN, json_pack("[I]", run), error);
    json_t *result = json_object_get(json_array_get(rows, 0), "result");

    if (rows != NULL && result == NULL)
        status_fail(error, STATUS_BAD_INPUT,
                    "there is no run %" JSON_INTEGER_FORMAT "; the last %d are kept", run,
                    STORE_MAX_RUNS);
    find_revision(workspace, json_object_get(result, "request"),
                  member_number(json_array_get(rows, 0), "time"));
    json_object_set_new(result, "run", json_integer(run));
    return json_incref(result);
}

static API_HANDLER(api_recall)
{
    return recall(workspace, member_number(arguments, "run"), error);
}

static API_HANDLER(api_report)
{
    g_autoptr(json_t) result = api_recall(workspace, arguments, error);
    g_autoptr(GString) text = g_string_new(NULL);

    if (result == NULL || !html_check(error))
        return NULL;
    json_report_document(text, json_pack("{s:[O]}", "scenarios", json_object_get(result, "trace")));
    html_wrap(text);
    return json_pack("{s:s}", "html", text->str);
}

static gboolean
add_column(Workspace *workspace, GPtrArray *columns, const json_t *arguments, const char *name,
           GError **error)
{
    g_autoptr(json_t) result = recall(workspace, member_number(arguments, name), error);

    return result != NULL &&
           column_read(columns_add(columns, name), json_object_get(result, "trace"), error);
}

static API_HANDLER(api_diff)
{
    g_autoptr(GPtrArray) columns = columns_new();

    if (!add_column(workspace, columns, arguments, "a", error) ||
        !add_column(workspace, columns, arguments, "b", error))
        return NULL;
    return json_report_with_format(columns_compare(columns, PAIR_IN_ORDER, &(Standing){0}, error));
}

static json_t *
compare_levels(Workspace *workspace, json_t *arguments, GError **error)
{
    g_autoptr(Scenario) scenario = api_load(workspace, arguments, error);
    g_autoptr(GPtrArray) scenarios = g_ptr_array_new();
    g_autoptr(GArray) servers = g_array_new(FALSE, FALSE, sizeof(ServerOptions));
    g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(Level));

    if (scenario == NULL)
        return NULL;
    g_ptr_array_add(scenarios, scenario);
    return json_report_with_format(ops_compare_matrix(scenarios, &(Variations){servers, levels},
                                                      &workspace->options, &(Standing){0}, error));
}

static API_HANDLER(api_matrix)
{
    if (json_object_size(arguments) > 0)
        return compare_levels(workspace, arguments, error);

    g_autoptr(Matrix) matrix = ops_matrix(&workspace->options, error);

    return matrix != NULL ? json_report_with_format(json_report_matrix(matrix)) : NULL;
}

/* clang-format off */
#define RUN(name) {name, JSON_INTEGER, TRUE, "A finished run's number"}

const ApiOperation run_operations[] = {
    {"run", "Run a schedule to its end, and give the trace",
     ARGUMENTS(SUBJECT), TRUE, api_run},
    {"run_found", "Run a text that a job has made, expecting what the job's scenario declares",
     ARGUMENTS(SUBJECT, {"job", JSON_INTEGER, TRUE, "That job's number"},
               {"to", JSON_STRING, FALSE, "The violation that the text shows; it is only kept"}),
     TRUE, api_run},
    {"history", "List recent runs, newest first", NO_ARGUMENTS, FALSE, api_history},
    {"recall", "Give the trace of a recent run", ARGUMENTS(RUN("run")), FALSE, api_recall},
    {"report", "Give a recent run as one HTML file", ARGUMENTS(RUN("run")), FALSE, api_report},
    {"diff", "Show what differs between two recent runs",
     ARGUMENTS(RUN("a"), RUN("b")), FALSE, api_diff},
    {"matrix", "Compare a scenario at each isolation level or, with none, show which anomalies each prevents",
     ARGUMENTS(SCENARIO(FALSE), TEXT(FALSE)), TRUE, api_matrix},
    {0}};
/* clang-format on */

#include "ops/record_export.h"

#include "search/counterexample.h"
#include "search/search.h"
#include "record/export.h"
#include "record/setup.h"
#include "record/variables.h"
#include "report/html_trace.h"
#include "scenario/copy.h"
#include "scenario/load.h"
#include "scenario/yaml_writer.h"
#include "engine/interrupt.h"

/* Each run can show one more link in a chain of ids. */
#define MAX_RUNS 12

/* For an order in which an example deadlocks, if its own needs a pause inside a statement. */
#define SEARCH_SECONDS 20

#define DEADLOCK "40P01"

/* What the exports share.  Where one of them could not be had, its error says why. */
typedef struct Exporter
{
    const OpsOptions *options;
    const char *directory; /* NULL if no file is written */
    gboolean only_refutes;
    Connection *observer;
    gboolean prepared;
    Sources sources;
    GError *no_sources;
    Scratch *scratch;
    GError *no_scratch;
} Exporter;

/* The first step that failed so, or NULL. */
static const TraceStep *
step_failing(const Trace *trace, const char *sqlstate)
{
    ptr_array_foreach(const TraceStep, step, trace->steps)
        if (step->reply != NULL && g_strcmp0(step->reply->sqlstate, sqlstate) == 0)
            return step;
    return NULL;
}

/* The code of a cycle turns on which edges are chosen, so any anomaly will do. */
static gboolean
shows(const Trace *trace, const Pattern *pattern)
{
    if (member_text(pattern->row, "code") == NULL)
        return trace_status(trace) == STATUS_FAILED;
    return pattern->kind == PATTERN_ANOMALY
               ? trace->recording->anomalies->len > 0
               : step_failing(trace, member_text(pattern->row, "code")) != NULL;
}

/*
 * A replay is of one example.  That says nothing of the other times that a certain cycle occurred,
 * whose values differed.  A race's verdict, which has no code, comes from the application itself.
 */
static gboolean
is_refutable(const Pattern *pattern)
{
    return pattern->kind == PATTERN_ANOMALY && member_text(pattern->row, "code") != NULL &&
           (!member_is_true(pattern->row, "certain") || member_number(pattern->row, "count") == 1);
}

/* An error that the application did not meet means that the set-up lacks something. */
static gboolean
check_errors(const Trace *trace, const Scenario *recorded, GError **error)
{
    for (guint i = 0; i < MIN(trace->steps->len, recorded->steps->len); i++)
    {
        const TraceStep *step = trace->steps->pdata[i];
        const Reply *reply = step->reply;
        const char *met = ((const Step *) recorded->steps->pdata[i])->claims.sqlstate;

        if (reply == NULL)
            return status_fail(error, STATUS_FAILED, "step %u %s", i + 1,
                               step->skipped ? "lacks a row that it had" : "never ends");
        if (reply->sqlstate != NULL && !g_str_equal(reply->sqlstate, met) &&
            !(reply->error_kind & (ERROR_TRANSIENT | ERROR_AFTER_FAILURE)))
            return status_fail(error, STATUS_FAILED, "step %u fails: %s", i + 1, reply->message);
        if (reply->sqlstate == NULL && *met != '\0' && !g_str_has_prefix(met, "40") &&
            step_failing(trace, DEADLOCK) == NULL)
            return status_fail(error, STATUS_FAILED,
                               "step %u succeeds, and the application's failed with %s", i + 1,
                               met);
    }
    return TRUE;
}

/* One run of the text that a user would run.  The scenario's claims say what happened. */
typedef struct Rehearsal
{
    Scenario *scenario;
    Trace *trace;
} Rehearsal;

static void
rehearsal_clear(Rehearsal *rehearsal)
{
    g_clear_pointer(&rehearsal->trace, trace_free);
    g_clear_pointer(&rehearsal->scenario, scenario_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rehearsal, rehearsal_clear)

static gboolean
rehearse(const Exporter *exporter, const Scenario *written, Rehearsal *rehearsal, GError **error)
{
    g_autofree char *text = yaml_writer_write(written);

    rehearsal_clear(rehearsal);
    rehearsal->scenario = load_bytes(written->source, text, strlen(text), error);
    if (rehearsal->scenario == NULL)
        return FALSE;
    rehearsal->trace = replay_with_fresh_claims(rehearsal->scenario, NULL, exporter->scratch,
                                                &exporter->options->run);
    if (rehearsal->trace->error != NULL)
        g_propagate_error(error, g_error_copy(rehearsal->trace->error));
    return rehearsal->trace->error == NULL;
}

/* An error that a step claims is one that a search allows, and leaves nothing to fix. */
static void
disclaim_deadlock(Scenario *scenario)
{
    ptr_array_foreach(Step, step, scenario->steps)
        if (g_str_equal(step->claims.sqlstate, DEADLOCK))
            *step->claims.sqlstate = '\0';
}

static const Violation *
first_deadlock(const Search *search)
{
    ptr_array_foreach(const Violation, violation, search->violations)
        if (violation->kind == VIOLATION_DEADLOCK && violation->code != NULL)
            return violation;
    return NULL;
}

static gboolean
has_no_deadlock(const Search *search, gpointer data G_GNUC_UNUSED)
{
    return first_deadlock(search) == NULL;
}

/* Two statements can deadlock in the middle, where no order of whole steps does. */
static gboolean
seek_deadlock(const Exporter *exporter, Rehearsal *rehearsal, GError **error)
{
    const SearchOptions options = {
        .all = TRUE, .jobs = 1, .max_seconds = SEARCH_SECONDS, .progress = has_no_deadlock};
    g_autoptr(Scenario) scenario = g_steal_pointer(&rehearsal->scenario);

    g_clear_pointer(&rehearsal->trace, trace_free);

    g_autoptr(Search) search =
        search_run(exporter->scratch, scenario, &exporter->options->run, &options, error);
    const Violation *deadlock = search != NULL ? first_deadlock(search) : NULL;

    if (search != NULL && deadlock == NULL)
        status_fail(error, STATUS_FAILED, "no order that was tried deadlocks");
    return deadlock != NULL && rehearse(exporter, deadlock->scenario, rehearsal, error);
}

static char *
compare_victims(const Scenario *recorded, const Trace *trace)
{
    const char *replayed = trace_session(trace, step_failing(trace, DEADLOCK));

    ptr_array_foreach(const Step, step, recorded->steps)
        if (g_str_equal(step->claims.sqlstate, DEADLOCK) &&
            !g_str_equal(recorded->sessions->pdata[step->session], replayed))
            return g_strdup_printf("it cancels %s, where the recording cancelled %s", replayed,
                                   (const char *) recorded->sessions->pdata[step->session]);
    return NULL;
}

/* The scenario itself is left as a user would run it, on the real clock. */
static gboolean
rehearse_at(const Exporter *exporter, const Scenario *recorded, const GPtrArray *times,
            Rehearsal *rehearsal, GError **error)
{
    g_autoptr(Scenario) timed = scenario_copy_frame(recorded, recorded->source);

    ptr_array_foreach(const Step, step, recorded->steps)
    {
        Step *copy = scenario_copy_step(timed, step);

        g_free(copy->sql.text);
        copy->sql.text = g_strdup_printf("%s\n" START_TIME_TAG "%s*/", step->sql.text,
                                         (const char *) times->pdata[step_index]);
    }
    return rehearse(exporter, timed, rehearsal, error) &&
           check_errors(rehearsal->trace, recorded, error);
}

/*
 * A run refutes a finding only if it has the recorded rows and times, and a cycle that does no
 * harm. With rows missing or aged, a count can stay under its limit in every order.  A transaction
 * keeps its time in each serial order, as it would if the application had sent that as a value.
 * Fails if there is more to say than that the run shows no anomaly.
 */
static gboolean
refute(const Exporter *exporter, Pattern *pattern, const Scenario *recorded, const GPtrArray *times,
       GError **error)
{
    const char *name = member_text(pattern->row, "name");
    g_auto(Rehearsal) timed = {0};

    if (!rehearse_at(exporter, recorded, times, &timed, error))
        return FALSE;
    if (shows(timed.trace, pattern))
        return status_fail(error, STATUS_FAILED,
                           "its run shows no %s now, but does at the recorded time", name);
    if (!timed.trace->replayed)
        return TRUE;
    if (timed.trace->effects & EFFECT_CLOCK)
        return status_fail(error, STATUS_FAILED,
                           "its run shows no %s, but it reads the clock within a transaction, "
                           "and only each transaction's start time is recorded",
                           name);
    pattern->refuted = setup_check_rows(pattern, exporter->observer, error);
    return pattern->refuted;
}

/* Gives the scenario its variables.  If it replays, returns its text with claims of who waits. */
static char *
verify(const Exporter *exporter, Pattern *pattern, Scenario *recorded, const GPtrArray *times,
       GError **error)
{
    g_autoptr(json_t) made = export_rows_made(pattern, &exporter->sources);
    g_auto(Rehearsal) rehearsal = {0};
    int runs = 0;

    do
        if (!rehearse(exporter, recorded, &rehearsal, error))
            return NULL;
    while (++runs < MAX_RUNS &&
           variables_introduce(recorded, rehearsal.trace, made, exporter->sources.references));
    if (!check_errors(rehearsal.trace, recorded, error) ||
        (pattern->kind == PATTERN_DEADLOCK && !shows(rehearsal.trace, pattern) &&
         !seek_deadlock(exporter, &rehearsal, error)))
        return NULL;

    const Trace *trace = rehearsal.trace;

    if (!shows(trace, pattern))
    {
        if (!is_refutable(pattern) || refute(exporter, pattern, recorded, times, error))
            status_fail(error, STATUS_FAILED, "its run shows no %s%s",
                        member_text(pattern->row, "name"),
                        trace->replayed ? ": a serial order gives the same results" : "");
        return NULL;
    }
    if (pattern->kind == PATTERN_DEADLOCK)
        pattern->export_remark = compare_victims(recorded, trace);
    if (exporter->options->run.inspect && !exporter->only_refutes)
        pattern->replay = html_trace(trace);
    disclaim_deadlock(rehearsal.scenario);
    return yaml_writer_write(rehearsal.scenario);
}

/* A scenario that does not replay is still written, since it may lack very little. */
static gboolean
export_one(Exporter *exporter, Pattern *pattern, const char *path, GError **error)
{
    g_autoptr(GPtrArray) times = g_ptr_array_new();
    g_autoptr(Scenario) scenario =
        export_scenario(pattern, exporter->observer, &exporter->sources, path, times, error);

    if (scenario == NULL)
        return FALSE;

    g_autoptr(GError) problem =
        exporter->scratch == NULL ? g_error_copy(exporter->no_scratch) : NULL;
    g_autofree char *text =
        problem == NULL ? verify(exporter, pattern, scenario, times, &problem) : NULL;

    if (pattern->refuted)
        return TRUE;
    disclaim_deadlock(scenario);

    g_autofree char *unverified = text == NULL ? yaml_writer_write(scenario) : NULL;

    if (exporter->directory != NULL &&
        !g_file_set_contents_full(path, text != NULL ? text : unverified, -1,
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
        return FALSE;
    pattern->export_path = exporter->directory != NULL ? g_utf8_make_valid(path, -1) : NULL;
    if (problem != NULL)
        g_propagate_error(error, g_steal_pointer(&problem));
    return text != NULL;
}

static void
prepare(Exporter *exporter, const ServerOptions *private, const Pattern *first)
{
    exporter->prepared = TRUE;
    if (sources_read(&exporter->sources, exporter->observer, private->pg_config,
                     json_object_get(first->row, "new_rows") == NULL, &exporter->no_sources))
        exporter->scratch = scratch_open(private, &exporter->no_scratch);
}

static void
export_all(Exporter exporter, RecordResult *result)
{
    const char *directory = exporter.directory;
    ServerOptions private = {.pg_config = exporter.options->server.pg_config,
                             .superuser = exporter.options->server.superuser};

    ptr_array_foreach(Pattern, pattern, result->patterns)
    {
        g_autofree char *name = g_strconcat(pattern->fingerprint, ".yaml", NULL);
        g_autofree char *path = g_build_filename(directory != NULL ? directory : "", name, NULL);
        g_autoptr(GError) problem = NULL;

        /* Without the code that chose them, a collision's statements collide in every order. */
        if (pattern->accepted || pattern->kind == PATTERN_NOTE ||
            pattern->kind == PATTERN_COLLISION || (exporter.only_refutes && !is_refutable(pattern)))
            continue;
        if (!exporter.prepared)
            prepare(&exporter, &private, pattern);
        if (exporter.no_sources != NULL)
            problem = g_error_copy(exporter.no_sources);
        else if (interrupt_check(&problem))
            export_one(&exporter, pattern, path, &problem);
        if (problem != NULL && !exporter.only_refutes)
            pattern->export_problem = g_utf8_make_valid(problem->message, -1);
        if (pattern->refuted)
        {
            pattern->kind = PATTERN_NOTE;
            pattern->grave = result->strict;
        }
    }
    if (result->patterns->len > 1)
        record_result_sort(result);
    g_clear_pointer(&exporter.scratch, scratch_close);
    sources_clear(&exporter.sources);
    g_clear_error(&exporter.no_sources);
    g_clear_error(&exporter.no_scratch);
}

void
record_export(RecordResult *result, Connection *observer, const OpsOptions *options,
              const char *directory)
{
    export_all((Exporter){.options = options, .directory = directory, .observer = observer},
               result);
}

void
record_refute(RecordResult *result, Connection *observer, const OpsOptions *options)
{
    export_all((Exporter){.options = options, .only_refutes = TRUE, .observer = observer}, result);
}

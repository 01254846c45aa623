#include "ops/record_export.h"

#include "search/counterexample.h"
#include "record/export.h"
#include "report/html_trace.h"
#include "scenario/load.h"
#include "scenario/yaml_writer.h"
#include "engine/interrupt.h"

/* What the exports share.  Where one of them could not be had, its error says why. */
typedef struct Exporter
{
    const OpsOptions *options;
    gboolean writes; /* files */
    Connection *observer;
    Dump *dump;
    GError *no_dump;
    Scratch *scratch;
    GError *no_scratch;
} Exporter;

static gboolean
shows(const Trace *trace, const Pattern *pattern)
{
    if (member_text(pattern->row, "code") == NULL)
        return trace_status(trace) == STATUS_FAILED;
    if (pattern->kind == PATTERN_ANOMALY)
        return trace_has_anomaly(trace,
                                 anomaly_kind_parse(member_text(pattern->row, "code"), NULL));
    ptr_array_foreach(const TraceStep, step, trace->steps)
    {
        const Reply *reply = step->reply;

        if (reply != NULL && g_strcmp0(reply->sqlstate, member_text(pattern->row, "code")) == 0)
            return TRUE;
    }
    return FALSE;
}

/* An error that the application did not meet means that the set-up lacks something. */
static gboolean
check_errors(const Trace *trace, const Scenario *recorded, GError **error)
{
    for (guint i = 0; i < MIN(trace->steps->len, recorded->steps->len); i++)
    {
        const Reply *reply = ((const TraceStep *) trace->steps->pdata[i])->reply;
        const Step *step = recorded->steps->pdata[i];

        if (reply == NULL)
            return status_fail(error, STATUS_FAILED, "step %u never ends", i + 1);
        if (reply->sqlstate != NULL && !g_str_equal(reply->sqlstate, step->claims.sqlstate) &&
            !(reply->error_kind & (ERROR_TRANSIENT | ERROR_AFTER_FAILURE)))
            return status_fail(error, STATUS_FAILED, "step %u fails: %s", i + 1, reply->message);
    }
    return TRUE;
}

/* Replays the text that a user would run.  Returns it anew, with claims that say who waits. */
static char *
verify(Exporter *exporter, Pattern *pattern, const Scenario *recorded, const char *text,
       GError **error)
{
    if (exporter->scratch == NULL)
    {
        g_propagate_error(error, g_error_copy(exporter->no_scratch));
        return NULL;
    }

    g_autoptr(Scenario) scenario = load_bytes(recorded->source, text, strlen(text), error);
    g_autoptr(Trace) trace =
        scenario != NULL
            ? replay_with_fresh_claims(scenario, NULL, exporter->scratch, &exporter->options->run)
            : NULL;

    if (trace != NULL && trace->error != NULL)
        g_propagate_error(error, g_error_copy(trace->error));
    else if (trace != NULL && check_errors(trace, recorded, error))
    {
        if (shows(trace, pattern))
        {
            pattern->replay = exporter->options->run.inspect ? html_trace(trace) : NULL;
            return yaml_writer_write(scenario);
        }
        status_fail(error, STATUS_FAILED, "its run shows no %s%s",
                    member_text(pattern->row, "name"),
                    trace->replayed ? ": a serial order gives the same results" : "");
    }
    return NULL;
}

/* A scenario that does not replay is still written, since it may lack very little. */
static gboolean
export_one(Exporter *exporter, Pattern *pattern, const char *path, GError **error)
{
    g_autoptr(Scenario) scenario =
        export_scenario(pattern, exporter->observer, exporter->dump, path, error);

    if (scenario == NULL)
        return FALSE;

    g_autoptr(GError) problem = NULL;
    g_autofree char *unverified = yaml_writer_write(scenario);
    g_autofree char *text = verify(exporter, pattern, scenario, unverified, &problem);

    if (exporter->writes && !g_file_set_contents_full(path, text != NULL ? text : unverified, -1,
                                                      G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
        return FALSE;
    pattern->export_path = exporter->writes ? g_utf8_make_valid(path, -1) : NULL;
    if (problem != NULL)
        g_propagate_error(error, g_steal_pointer(&problem));
    return text != NULL;
}

static void
prepare(Exporter *exporter, const ServerOptions *private)
{
    exporter->dump = dump_take(exporter->observer, private->pg_config, &exporter->no_dump);
    if (exporter->dump != NULL)
        exporter->scratch = scratch_open(private, &exporter->no_scratch);
}

void
record_export(RecordResult *result, Connection *observer, const OpsOptions *options,
              const char *directory)
{
    Exporter exporter = {.options = options, .writes = directory != NULL, .observer = observer};
    ServerOptions private = {.pg_config = options->server.pg_config,
                             .superuser = options->server.superuser};

    ptr_array_foreach(Pattern, pattern, result->patterns)
    {
        g_autofree char *name = g_strconcat(pattern->fingerprint, ".yaml", NULL);
        g_autofree char *path = g_build_filename(directory != NULL ? directory : "", name, NULL);
        g_autoptr(GError) problem = NULL;

        if (pattern->accepted || pattern->kind == PATTERN_NOTE)
            continue;
        if (exporter.dump == NULL && exporter.no_dump == NULL)
            prepare(&exporter, &private);
        if (exporter.dump == NULL)
            problem = g_error_copy(exporter.no_dump);
        else if (interrupt_check(&problem))
            export_one(&exporter, pattern, path, &problem);
        if (problem != NULL)
            pattern->export_problem = g_utf8_make_valid(problem->message, -1);
    }
    g_clear_pointer(&exporter.scratch, scratch_close);
    g_clear_pointer(&exporter.dump, dump_free);
    g_clear_error(&exporter.no_dump);
    g_clear_error(&exporter.no_scratch);
}

/*
 * command_run.c
 *    isolate run.
 */
#include "cli/cli.h"

void
extras_add_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {
        {"locks", 0, 0, G_OPTION_ARG_NONE, &invocation->report.extras.locks,
         "Show the locks that each step takes and releases", NULL},
        {"plans", 0, 0, G_OPTION_ARG_NONE, &invocation->report.extras.plans,
         "Show the plan that each step ran", NULL},
        {0}};

    options_add(options, entries);
}

void
run_add_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {
        {"protocol", 0, 0, G_OPTION_ARG_NONE, &invocation->options.run.protocol,
         "Show each step's protocol messages", NULL},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &invocation->report.verbose,
         "Report in full on every scenario", NULL},
        {0}};

    extras_add_options(options, invocation);
    options_add(options, entries);
}

static gboolean
report_trace(const Trace *trace, gpointer data, GError **error)
{
    Invocation *invocation = data;
    Report *report = &invocation->report;

    report_add(report, trace);

    /* A skip fails nothing, unless nothing else is run.  A TAP harness runs each file alone. */
    if (!trace->skipped || (report->skipped == report->expected && report->format != FORMAT_TAP))
    {
        if (trace->error != NULL)
            output_tell(trace->error->message);
        invocation->status = status_combine(invocation->status, trace_status(trace));
    }
    return output_flush(invocation, error);
}

gboolean
command_run(Invocation *invocation, GError **error)
{
    const Report *report = &invocation->report;

    if (report->format & (FORMAT_TAP | FORMAT_DOT | FORMAT_ISOLATIONTESTER) &&
        (report->extras.locks || report->extras.plans || invocation->options.run.protocol))
        return status_fail(error, STATUS_BAD_INPUT,
                           "the format %s takes no --locks, --plans or --protocol",
                           report_format_name(report->format));

    g_autoptr(GPtrArray) scenarios =
        invocation->arguments[0] == NULL
            ? ops_load_library(&invocation->options, error)
            : ops_load((const char *const *) invocation->arguments, error);

    if (scenarios == NULL || !output_open(invocation, error))
        return FALSE;
    invocation->options.run.inspect = TRUE;
    interrupt_catch();
    report_begin(&invocation->report, ops_count_runs(scenarios, &invocation->options));
    if (!ops_run(scenarios, &invocation->options, report_trace, invocation, error))
        return FALSE;
    report_end(&invocation->report);
    return output_flush(invocation, error);
}

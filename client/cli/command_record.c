/*
 * command_record.c
 *    isolate record.
 */
#include "cli/cli.h"

static gboolean
parse_unit(const char *option G_GNUC_UNUSED, const char *value, gpointer invocation, GError **error)
{
    return unit_parse(value, &((Invocation *) invocation)->record.recorder.unit, error);
}

void
findings_add_options(GArray *options, Invocation *invocation)
{
    RecordOptions *record = &invocation->record;
    const GOptionEntry entries[] = {
        {"accepted", 0, 0, G_OPTION_ARG_FILENAME, &record->accepted_path,
         "Do not fail on the findings that this file lists", "FILE"},
        {"accept-all", 0, 0, G_OPTION_ARG_NONE, &record->accept_all,
         "Add the findings that would fail to that file", NULL},
        {"export", 0, 0, G_OPTION_ARG_FILENAME, &record->export_directory,
         "Write each finding there as a scenario, and replay it", "DIR"},
        {"redact", 0, 0, G_OPTION_ARG_NONE, &record->redact,
         "Leave row values and literals out of the report", NULL},
        {0}};

    options_add(options, entries);
}

void
record_add_options(GArray *options, Invocation *invocation)
{
    RecordOptions *record = &invocation->record;
    const GOptionEntry entries[] = {
        {"table", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &record->tables.included,
         "Report only findings on this table; * matches any text", "NAME"},
        {"exclude-table", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &record->tables.excluded,
         "Leave out findings that are only on such tables", "NAME"},
        {"role", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &record->roles.included,
         "Report only findings in which this role took part", "NAME"},
        {"exclude-role", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &record->roles.excluded,
         "Leave out findings among such roles alone", "NAME"},
        {"unit", 0, 0, G_OPTION_ARG_CALLBACK, parse_unit,
         "Judge each \"transaction\" or each whole \"session\"", "UNIT"},
        {"reconnect", 0, 0, G_OPTION_ARG_NONE, &record->recorder.reconnect,
         "First end idle sessions that lack the library, such as a pool's", NULL},
        {"max-log-size", 0, 0, G_OPTION_ARG_FILENAME, &record->recorder.max_log_size,
         "Let the recording take this much of the server's disk, as in 4GB", "SIZE"},
        {"cleanup", 0, 0, G_OPTION_ARG_NONE, &invocation->clean_up,
         "Only undo what a killed recording left in the database", NULL},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &invocation->report.verbose,
         "Show whole statements, and every step of each example", NULL},
        {0}};

    findings_add_options(options, invocation);
    options_add(options, entries);
}

static gboolean
clean_up(const Invocation *invocation, GError **error)
{
    gboolean found;

    if (invocation->arguments[0] != NULL)
        return status_fail(error, STATUS_BAD_INPUT, "--cleanup takes no command");
    if (record_options_any(&invocation->record) || invocation->output_path != NULL ||
        invocation->report.verbose)
        return status_fail(error, STATUS_BAD_INPUT,
                           "--cleanup records nothing, so it needs only -d");
    if (!ops_record_clean_up(&invocation->options, &found, error))
        return FALSE;
    output_tell(found ? "cleaned up after a recording that was killed" : "nothing to clean up");
    return TRUE;
}

gboolean
command_record(Invocation *invocation, GError **error)
{
    Report *report = &invocation->report;
    RecordOptions *record = &invocation->record;
    Janitor janitor = {0};

    if (record->export_directory == NULL && !invocation->options.run.inspect &&
        (invocation->options.server.superuser ||
         invocation->options.run.timeout != OPS_DEFAULT_TIMEOUT))
        return status_fail(error, STATUS_BAD_INPUT,
                           "--superuser and --timeout are for replaying findings, so they need "
                           "--export or --format html");
    if (invocation->clean_up)
        return clean_up(invocation, error);
    if (!output_open(invocation, error) ||
        !janitor_hire(&janitor, ops_record_clean_up, &invocation->options, error))
        return FALSE;
    interrupt_catch();
    record->command = (const char *const *) invocation->arguments;
    record->quiet = invocation->output == stdout && report->format != FORMAT_TEXT;
    record->recorder.tell = output_tell;
    record->recorder.may_install_late = TRUE;

    g_autoptr(GError) failure = NULL;
    g_autoptr(RecordResult) result = ops_record(&invocation->options, record, &failure);

    janitor_dismiss(&janitor);
    if (result == NULL)
    {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    invocation->status = record_result_status(result);
    if (report->format == FORMAT_TEXT)
        record_text(&report->page, result, report->verbose);
    else if (report->format == FORMAT_JUNIT)
        record_junit(report, result);
    else if (report->format == FORMAT_SARIF)
        record_sarif(report->page.text, result);
    else
        report_document(report, report->format == FORMAT_HTML ? record_html(result, report->verbose)
                                                              : record_json(result));
    if (failure != NULL)
    {
        output_tell(failure->message);
        invocation->status = status_combine(invocation->status, failure->code);
    }
    return output_flush(invocation, error);
}

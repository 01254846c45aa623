/*
 * command_record.c
 *    isolate record.
 */
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static gboolean
parse_unit(const char *option G_GNUC_UNUSED, const char *value, gpointer invocation, GError **error)
{
    return unit_parse(value, &((Invocation *) invocation)->record.recorder.unit, error);
}

void
record_add_options(GArray *options, Invocation *invocation)
{
    RecordOptions *record = &invocation->record;
    const GOptionEntry entries[] = {
        {"accepted", 0, 0, G_OPTION_ARG_FILENAME, &record->accepted_path,
         "Do not fail on the findings that this file lists", "FILE"},
        {"accept-all", 0, 0, G_OPTION_ARG_NONE, &record->accept_all,
         "Add this recording's anomalies to that file", NULL},
        {"export", 0, 0, G_OPTION_ARG_FILENAME, &record->export_directory,
         "Write each finding there as a scenario, and replay it", "DIR"},
        {"redact", 0, 0, G_OPTION_ARG_NONE, &record->redact,
         "Leave row values and literals out of the report", NULL},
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
        G_OPTION_ENTRY_NULL};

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

/*
 * A process that cleans up if this one is killed.  A preload list that still named the library
 * would keep everyone out of the database, once the library was uninstalled.
 */
typedef struct Janitor
{
    pid_t pid;
    int pipe; /* a byte dismisses it; the end of the file sets it to work */
} Janitor;

G_GNUC_NORETURN static void
be_janitor(const OpsOptions *options, int pipe)
{
    gboolean found;
    char byte;

    /* It must outlive the process group, and hold open nothing that a caller waits on. */
    setsid();
    dup2(pipe, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    dup(open("/dev/null", O_WRONLY));
    if (read(STDIN_FILENO, &byte, 1) == 0)
        ops_record_clean_up(options, &found, NULL);
    _exit(0);
}

static gboolean
hire_janitor(Janitor *janitor, const OpsOptions *options, GError **error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0 || (janitor->pid = fork()) < 0)
        return status_fail(error, STATUS_NO_VERDICT, "could not fork: %s", g_strerror(errno));
    if (janitor->pid == 0)
        be_janitor(options, ends[0]);

    /* The reading end stays open here too, so that dismissing a dead janitor raises no SIGPIPE. */
    janitor->pipe = ends[1];
    return TRUE;
}

static void
dismiss_janitor(const Janitor *janitor)
{
    if (write(janitor->pipe, "", 1) == 1)
        waitpid(janitor->pid, NULL, 0);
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
    if (!output_open(invocation, error) || !hire_janitor(&janitor, &invocation->options, error))
        return FALSE;
    interrupt_catch();
    record->command = (const char *const *) invocation->arguments;
    record->quiet = invocation->output == stdout && report->format != FORMAT_TEXT;
    record->recorder.tell = output_tell;

    g_autoptr(GError) failure = NULL;
    g_autoptr(RecordResult) result = ops_record(&invocation->options, record, &failure);

    dismiss_janitor(&janitor);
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

/*
 * command_race.c
 *    isolate race.
 */
#include "cli/cli.h"

#include "ops/race_findings.h"
#include "report/race.h"

#define DEFAULT_SECONDS 120

void
race_add_options(GArray *options, Invocation *invocation)
{
    RaceOptions *race = &invocation->race;
    const GOptionEntry entries[] = {
        {"proxy", 0, 0, G_OPTION_ARG_FILENAME, &invocation->proxy,
         "Race what the test after \"--\" sends to ISOLATE_URL, for this application", "URL"},
        {"port", 0, 0, G_OPTION_ARG_INT, &invocation->serve.port,
         "The proxy's port on loopback; by default a free one", "N"},
        {"allow-remote", 0, 0, G_OPTION_ARG_NONE, &invocation->allow_remote,
         "Let the proxy repeat requests to a host that is not loopback", NULL},
        {"setup", 0, 0, G_OPTION_ARG_FILENAME, &invocation->setup,
         "Run this once, first; what it writes stays", "COMMAND"},
        {"check", 0, 0, G_OPTION_ARG_FILENAME, &race->check,
         "Run this after each order; if it fails, that is a race", "COMMAND"},
        {"order", 0, 0, G_OPTION_ARG_FILENAME, &race->order,
         "Run only this order, as a report named it", "TOKEN"},
        {"reconnect", 0, 0, G_OPTION_ARG_NONE, &race->reconnect,
         "First end idle sessions that lack the library, such as a pool's", NULL},
        {"cleanup", 0, 0, G_OPTION_ARG_NONE, &invocation->clean_up,
         "Only undo what a killed race left in the database", NULL},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &invocation->report.verbose,
         "Show every statement and row, whole", NULL},
        {0}};

    options_add(options, entries);
    findings_add_options(options, invocation);
    search_add_limit_options(options);
}

static void
tell(const char *line, gpointer invocation)
{
    progress_end(&((Invocation *) invocation)->progress);
    output_tell(line);
}

static void
show_progress(const RaceResult *result, gpointer invocation)
{
    progress_show(&((Invocation *) invocation)->progress,
                  g_strdup_printf("pair %u, %u run%s", result->pairs + 1, result->runs,
                                  plural(result->runs)));
}

static gboolean
clean_up(Invocation *invocation, GError **error)
{
    gboolean found;

    if (invocation->arguments[0] != NULL)
        return status_fail(error, STATUS_BAD_INPUT, "--cleanup takes no command");
    if (!racer_clean_up(invocation->options.server.dbname,
                        &(RaceOptions){.tell = tell, .data = invocation}, &found, error))
        return FALSE;
    output_tell(found ? "cleaned up after a race that was killed" : "nothing to clean up");
    return TRUE;
}

static gboolean
clean_up_quietly(const OpsOptions *options, gboolean *found, GError **error)
{
    return racer_clean_up(options->server.dbname, &(RaceOptions){0}, found, error);
}

static void
add_argument(GString *line, const char *option, const char *value)
{
    g_autofree char *quoted = value != NULL ? g_shell_quote(value) : NULL;

    if (value != NULL)
        g_string_append_printf(line, " %s%s", option, quoted);
}

/* A connection string may hold a password, which has no place in a report. */
static void
spell_command(const Invocation *invocation, RaceResult *result)
{
    const char *dbname = invocation->options.server.dbname;
    GString *line = g_string_new("isolate race");
    GString *test = g_string_new(NULL);

    add_argument(line, "-d ",
                 strstr(dbname, "password") || strchr(dbname, '@') ? "DBNAME" : dbname);
    add_argument(line, "--setup ", invocation->setup);
    add_argument(line, "--check ", invocation->race.check);
    add_argument(line, "--proxy ", invocation->proxy);
    if (invocation->allow_remote)
        g_string_append(line, " --allow-remote");
    if (invocation->serve.port != 0)
        g_string_append_printf(line, " --port %d", invocation->serve.port);
    if (invocation->proxy != NULL && invocation->arguments[0] != NULL)
        g_string_append(test, " --");
    for (char **command = invocation->arguments; *command != NULL; command++)
        add_argument(invocation->proxy != NULL ? test : line, "", *command);
    result->command = g_string_free(line, FALSE);
    result->test_command = g_string_free(test, FALSE);
}

static gboolean
set_up(Racer *racer, const char *command, GError **error)
{
    Request *request = command_request_new(command);
    const Performance *performance = racer_perform(racer, request, error);

    command_request_free(request);
    return performance != NULL &&
           (performance->response->status == 0 ||
            status_fail(error, STATUS_BAD_INPUT, "the set-up exited with status %d",
                        performance->response->status));
}

static gboolean
race_commands(const Finder *finder, char **commands, GError **error)
{
    gboolean ok = TRUE;

    /* Each against each other; and one alone against its copy. */
    for (guint i = 0; ok && commands[i] != NULL; i++)
        for (guint j = commands[1] == NULL ? i : i + 1; ok && commands[j] != NULL; j++)
        {
            Request *a = command_request_new(commands[i]);
            Request *b = command_request_new(commands[j]);

            ok = finder_race(finder, a, g_str_equal(a->name, b->name) ? a : b, NULL, error);
            command_request_free(a);
            command_request_free(b);
        }
    return ok;
}

/* The upstream is NULL for commands. */
static gboolean
race(const Finder *finder, const Invocation *invocation, const char *upstream, GError **error)
{
    ProxyOptions proxy = {.upstream = upstream,
                          .port = (guint16) invocation->serve.port,
                          .patience = invocation->options.run.timeout,
                          .command = invocation->record.command,
                          .quiet = invocation->output == stdout &&
                                   invocation->report.format != FORMAT_TEXT,
                          .tell = output_tell};

    output_tell("each request is sent many times; its rows are put back, but not its mail, "
                "payments or files");
    return (invocation->setup == NULL || set_up(finder->racer, invocation->setup, error)) &&
           (upstream != NULL ? ops_race_proxy(&proxy, finder, error)
                             : race_commands(finder, invocation->arguments, error));
}

static void
write_report(Report *report, const RaceResult *result)
{
    if (report->format == FORMAT_TEXT)
        race_text(&report->page, result, report->verbose);
    else if (report->format == FORMAT_JUNIT)
        race_junit(report, result);
    else
        report_document(report, report->format == FORMAT_HTML ? race_html(result, report->verbose)
                                                              : race_json(result));
}

/* A failure that leaves no verdict belongs in the report. */
static gboolean
take_failure(RaceResult *result, GError *failure, GError **error)
{
    if (failure == NULL)
        return TRUE;
    if (failure->code == STATUS_NO_VERDICT)
        race_result_add(result->gaps, "%s", failure->message);
    else if (*error == NULL)
        *error = g_error_copy(failure);
    return failure->code == STATUS_NO_VERDICT;
}

static gboolean
check_usage(const Invocation *invocation, GError **error)
{
    guint count = g_strv_length(invocation->arguments);
    const char *order = invocation->race.order;

    if (invocation->options.server.dbname == NULL)
        return status_fail(error, STATUS_BAD_INPUT, "name the application's database with -d");
    if (invocation->proxy == NULL && (invocation->serve.port != 0 || invocation->allow_remote))
        return status_fail(error, STATUS_BAD_INPUT, "--port and --allow-remote need --proxy");
    if (invocation->serve.port < 0 || invocation->serve.port > G_MAXUINT16)
        return status_fail(error, STATUS_BAD_INPUT, "--port takes a number from 0 to 65535");
    if (invocation->proxy != NULL && order != NULL && strchr(order, PAIR_SEPARATOR) == NULL)
        return status_fail(error, STATUS_BAD_INPUT,
                           "with --proxy, --order takes a token such as 1c9e04b7-A2B3A, not \"%s\"",
                           order);
    if (count == 0 && !invocation->clean_up && invocation->proxy == NULL)
        return status_fail(error, STATUS_BAD_INPUT,
                           "name a command that sends a request, in quotes; or two");
    if (count > RACE_SIDES && order != NULL && invocation->proxy == NULL)
        return status_fail(error, STATUS_BAD_INPUT, "--order is for one command or two");
    return TRUE;
}

gboolean
command_race(Invocation *invocation, GError **error)
{
    RaceOptions *options = &invocation->race;
    RecordOptions *record = &invocation->record;
    g_autofree char *upstream = NULL;
    g_autofree char *only_pair = NULL;
    Janitor janitor = {0};

    if (!check_usage(invocation, error))
        return FALSE;
    if (invocation->clean_up)
        return clean_up(invocation, error);
    if (invocation->proxy != NULL)
    {
        record->command = (const char *const *) invocation->arguments;
        if ((upstream = http_upstream(invocation->proxy, invocation->allow_remote, error)) == NULL)
            return FALSE;
        if ((only_pair = options->order) != NULL)
        {
            char *separator = strchr(only_pair, PAIR_SEPARATOR);

            options->order = g_strdup(separator + 1);
            *separator = '\0';
        }
    }

    g_autoptr(GHashTable) accepted = record_options_prepare(record, error);

    if (accepted == NULL || !output_open(invocation, error) ||
        !janitor_hire(&janitor, clean_up_quietly, &invocation->options, error))
        return FALSE;
    interrupt_catch();
    progress_begin(&invocation->progress);
    options->max_runs = invocation->search.max_runs;
    options->max_seconds =
        invocation->search.max_seconds > 0 ? invocation->search.max_seconds : DEFAULT_SECONDS;
    options->timeout = invocation->options.run.timeout;
    options->tell = tell;
    options->progress = show_progress;
    options->data = invocation;

    g_autoptr(RaceResult) result = race_result_new();
    g_autoptr(GError) failure = NULL;
    g_autoptr(GError) closing = NULL;
    Racer *racer = racer_open(invocation->options.server.dbname, options, &failure);

    if (!record->redact)
        spell_command(invocation, result);
    if (racer != NULL)
    {
        Findings findings = {&invocation->options, record, accepted, racer, result};

        race(&(Finder){racer, result, record->redact, findings_settle, &findings, only_pair},
             invocation, upstream, &failure);
        racer_close(racer, &closing);
    }
    janitor_dismiss(&janitor);
    progress_end(&invocation->progress);
    if (closing != NULL)
        output_tell(closing->message);
    if (!take_failure(result, failure, error) || !take_failure(result, closing, error))
        return FALSE;
    invocation->status = race_result_status(result);
    write_report(&invocation->report, result);
    return output_flush(invocation, error);
}

/*
 * command_explore.c
 *    isolate explore.
 */
#include "cli/cli.h"

static gboolean
parse_jobs(const char *option, const char *value, gpointer invocation, GError **error)
{
    guint64 jobs = 0;
    gboolean ok = parse_count(option, value, SEARCH_MAX_JOBS, &jobs, error);

    ((Invocation *) invocation)->search.jobs = jobs;
    return ok;
}

static gboolean
parse_runs(const char *option, const char *value, gpointer invocation, GError **error)
{
    return parse_count(option, value, G_MAXINT64, &((Invocation *) invocation)->search.max_runs,
                       error);
}

static gboolean
parse_seconds(const char *option, const char *value, gpointer invocation, GError **error)
{
    char *end;
    double seconds = ((Invocation *) invocation)->search.max_seconds = g_ascii_strtod(value, &end);

    return (*end == '\0' && seconds > 0) ||
           status_fail(error, STATUS_BAD_INPUT, "%s takes a number of seconds above 0", option);
}

static gboolean
parse_shard(const char *option, const char *value, gpointer invocation, GError **error)
{
    SearchOptions *search = &((Invocation *) invocation)->search;
    g_auto(GStrv) parts = g_strsplit(value, "/", 2);
    guint64 shard;
    guint64 shards;

    if (g_strv_length(parts) != 2 || !parse_count(option, parts[1], G_MAXUINT16, &shards, NULL) ||
        !parse_count(option, parts[0], shards, &shard, NULL))
        return status_fail(error, STATUS_BAD_INPUT, "%s takes I/N, with I from 1 to N", option);
    search->shard = shard;
    search->shards = shards;
    return TRUE;
}

void
search_add_limit_options(GArray *options)
{
    const GOptionEntry entries[] = {{"max-runs", 0, 0, G_OPTION_ARG_CALLBACK, parse_runs,
                                     "Stop a search after this many runs", "N"},
                                    {"max-time", 0, 0, G_OPTION_ARG_CALLBACK, parse_seconds,
                                     "Stop a search after this long", "SECONDS"},
                                    {0}};

    options_add(options, entries);
}

void
search_add_budget_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {
        {"whole-statements", 0, 0, G_OPTION_ARG_NONE, &invocation->search.whole_statements,
         "Never switch sessions inside a step that does not wait", NULL},
        {"jobs", 'j', 0, G_OPTION_ARG_CALLBACK, parse_jobs,
         "Search on this many servers at once (one for each processor, up to 8)", "N"},
        {0}};

    options_add(options, entries);
    search_add_limit_options(options);
}

void
explore_add_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &invocation->search.all, "Go on after the first violation",
         NULL},
        {"no-reduce", 0, 0, G_OPTION_ARG_NONE, &invocation->search.no_reduce,
         "Run every order, even those that cannot differ", NULL},
        {"shard", 0, 0, G_OPTION_ARG_CALLBACK, parse_shard, "Search only part I of N", "I/N"},
        {"save", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_save_path,
         "Write the first counterexample to this .yaml file", "FILE"},
        {0}};

    options_add(options, entries);
    search_add_budget_options(options, invocation);
}

gboolean
command_explore(Invocation *invocation, GError **error)
{
    g_autoptr(Scenario) scenario = search_begin(invocation, error);
    g_autoptr(Search) search =
        scenario != NULL ? ops_explore(scenario, &invocation->options, &invocation->search, error)
                         : NULL;

    progress_end(&invocation->progress);
    if (search == NULL)
        return FALSE;

    const Violation *first = search_first_failure(search);

    if (first == NULL && search->violations->len > 0)
        first = search->violations->pdata[0];
    invocation->status = search_status(search);
    if (invocation->report.format == FORMAT_TEXT)
        search_text(&invocation->report.page, search);
    else
        report_document(&invocation->report, invocation->report.format == FORMAT_HTML
                                                 ? search_html(search)
                                                 : search_json(search));
    return output_flush(invocation, error) &&
           save_result(invocation, first != NULL ? first->scenario : NULL, error);
}

/*
 * command_fix.c
 *    isolate fix.
 */
#include "cli/cli.h"

#include <errno.h>

/* Characters, so that the line fits a terminal. */
#define PROGRESS_TITLE 22

void
fix_add_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {
        {"save", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_save_path,
         "Write the best remedy to this .yaml file", "FILE"},
        {"save-all", 0, 0, G_OPTION_ARG_FILENAME, &invocation->save_directory,
         "Write each remedy that holds to KIND.yaml in this directory", "DIR"},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &invocation->report.verbose,
         "Show every remedy, and the order that fails", NULL},
        {0}};

    options_add(options, entries);
    search_add_budget_options(options, invocation);
}

static gboolean
show_progress(const Search *search, gpointer progress)
{
    const char *remedy = search->scenario->description;
    g_autofree char *name = page_abridge(remedy != NULL ? remedy : "As written", PROGRESS_TITLE);
    g_autofree char *line = search_progress_line(search);

    return progress_show(progress, g_strjoin(": ", name, line, NULL));
}

static gboolean
save_all(const char *directory, const GPtrArray *remedies, GError **error)
{
    if (g_mkdir_with_parents(directory, 0777) != 0)
        return status_fail(error, STATUS_BAD_INPUT, "%s: %s", directory, g_strerror(errno));
    ptr_array_foreach(const Remedy, remedy, remedies)
    {
        g_autofree char *path = g_strdup_printf("%s/%s.yaml", directory, remedy->kind);

        if (!save_scenario(path, remedy->scenario, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
save(const Invocation *invocation, const GPtrArray *remedies, GError **error)
{
    const Remedy *best = remedies->len > 0 ? remedies->pdata[0] : NULL;

    return save_result(invocation, best != NULL ? best->scenario : NULL, error) &&
           (best == NULL || invocation->save_directory == NULL ||
            save_all(invocation->save_directory, remedies, error));
}

gboolean
command_fix(Invocation *invocation, GError **error)
{
    g_autoptr(Scenario) scenario = search_begin(invocation, error);
    gboolean is_short = invocation->report.format == FORMAT_TEXT && !invocation->report.verbose &&
                        invocation->save_directory == NULL;

    invocation->search.progress = show_progress;

    g_autoptr(Fix) fix = scenario != NULL
                             ? ops_fix(scenario, &invocation->options, &invocation->search,
                                       is_short ? FIX_BEST : 0, error)
                             : NULL;

    progress_end(&invocation->progress);
    if (fix == NULL)
        return FALSE;
    invocation->status = fix_status(fix);
    if (invocation->report.format == FORMAT_TEXT)
        fix_text(&invocation->report.page, fix, invocation->report.verbose);
    else
        report_document(&invocation->report, fix_json(fix));
    return output_flush(invocation, error) && save(invocation, fix->remedies, error);
}

/*
 * command_shrink.c
 *    isolate shrink.
 */
#include "cli/cli.h"

void
shrink_add_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {
        {"to", 0, 0, G_OPTION_ARG_STRING, &invocation->shrink_to,
         "What to keep: anomaly, invariant, deadlock, error, wait, hang, or a code such as P4",
         "WHAT"},
        {"save", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_save_path,
         "Write what is left to this .yaml file", "FILE"},
        {0}};

    options_add(options, entries);
    search_add_budget_options(options, invocation);
}

static gboolean
show_progress(const Shrinkage *shrinkage, gpointer progress)
{
    return progress_show(progress, shrink_progress_line(shrinkage));
}

gboolean
command_shrink(Invocation *invocation, GError **error)
{
    g_autoptr(Scenario) scenario = search_begin(invocation, error);
    ShrinkOptions options = {invocation->shrink_to, invocation->search, show_progress};
    g_autoptr(Shrinkage) shrinkage =
        scenario != NULL ? ops_shrink(scenario, &invocation->options, &options, error) : NULL;

    progress_end(&invocation->progress);
    if (shrinkage == NULL)
        return FALSE;
    invocation->status = shrinkage_status(shrinkage);
    if (invocation->report.format == FORMAT_TEXT)
        shrink_text(&invocation->report.page, shrinkage);
    else
        report_document(&invocation->report, shrink_json(shrinkage));
    return output_flush(invocation, error) && save_result(invocation, shrinkage->scenario, error);
}

/*
 * command_shrink.c
 *    isolate shrink.
 */
#include "cli/cli.h"

#include "report/shrink.h"
#include "engine/interrupt.h"

void
shrink_add_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {
        {"to", 0, 0, G_OPTION_ARG_STRING, &invocation->shrink_to,
         "What to keep: anomaly, invariant, deadlock, error, wait, or a code such as P4 or 40001",
         "WHAT"},
        {"save", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_save_path,
         "Write what is left to this .yaml file", "FILE"},
        G_OPTION_ENTRY_NULL};

    options_add(options, entries);
    search_add_budget_options(options, invocation);
}

static gboolean
show_progress(const Shrinkage *shrinkage, gpointer progress)
{
    progress_show(progress, shrink_progress_line(shrinkage));
    return TRUE;
}

gboolean
command_shrink(Invocation *invocation, GError **error)
{
    const ReportFormat *format = invocation->report.format;
    Progress progress = progress_begin();
    ShrinkOptions options = {invocation->shrink_to, invocation->search, show_progress};
    g_autoptr(Scenario) scenario = load_one(invocation, error);

    if (scenario == NULL || !output_open(invocation, error))
        return FALSE;
    interrupt_catch();
    options.search.progress = show_search_progress;
    options.search.data = &progress;

    g_autoptr(Shrinkage) shrinkage = ops_shrink(scenario, &invocation->options, &options, error);

    progress_end(&progress);
    if (shrinkage == NULL)
        return FALSE;
    invocation->status = shrinkage_status(shrinkage);
    format->add_shrinkage(&invocation->report.page, shrinkage);
    return output_flush(invocation, error) && save_result(invocation, shrinkage->scenario, error);
}

/*
 * command_files.c
 *    isolate list and isolate lint.
 */
#include "cli/cli.h"

#include "scenario/lint.h"

gboolean
command_list(Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) scenarios = ops_load((const char *const *) invocation->arguments, error);

    if (scenarios == NULL || !output_open(invocation, error))
        return FALSE;
    if (invocation->report.format == FORMAT_TEXT)
        list_text(&invocation->report.page, scenarios);
    else
        report_document(&invocation->report, list_json(scenarios));
    return output_flush(invocation, error);
}

gboolean
command_lint(Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) lints = ops_lint((const char *const *) invocation->arguments);

    if (!output_open(invocation, error))
        return FALSE;
    invocation->status = lints_status(lints);
    if (invocation->report.format == FORMAT_TEXT)
        lints_text(&invocation->report.page, lints);
    else
        report_document(&invocation->report, lints_json(lints));
    return output_flush(invocation, error);
}

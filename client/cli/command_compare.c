/*
 * command_compare.c
 *    isolate matrix and isolate diff.
 */
#include "cli/cli.h"

#include "engine/interrupt.h"

/* The report's file is opened only now, as it may be one of those compared. */
static gboolean
report_comparisons(Invocation *invocation, const GPtrArray *comparisons, GError **error)
{
    if (comparisons == NULL || !output_open(invocation, error))
        return FALSE;
    for (guint i = 0; i < comparisons->len; i++)
    {
        invocation->status =
            status_combine(invocation->status, comparison_status(comparisons->pdata[i]));
        if (invocation->options.run.strict && comparison_has_notes(comparisons->pdata[i]))
            invocation->status = status_combine(invocation->status, STATUS_FAILED);
    }
    invocation->report.format->add_comparisons(&invocation->report.page, comparisons);
    return output_flush(invocation, error);
}

static gboolean
report_hermitage(Invocation *invocation, GError **error)
{
    const GArray *servers = invocation->variations.servers;
    const RunOptions *run = &invocation->options.run;

    if (run->level != LEVEL_UNSET || run->unit != UNIT_UNSET || servers->len > 1)
        return status_fail(error, STATUS_BAD_INPUT,
                           "the Hermitage table is for one server, and takes no --isolation or "
                           "--unit; name what to compare, as in \"isolate matrix hermitage\"");
    if (!output_open(invocation, error))
        return FALSE;
    interrupt_catch();

    g_autoptr(Matrix) matrix = ops_matrix(&invocation->options, error);

    if (matrix == NULL)
        return FALSE;
    invocation->status = matrix_status(matrix);
    invocation->report.format->add_matrix(&invocation->report, matrix);
    return output_flush(invocation, error);
}

gboolean
command_matrix(Invocation *invocation, GError **error)
{
    if (invocation->arguments[0] == NULL)
        return report_hermitage(invocation, error);

    g_autoptr(GPtrArray) scenarios = ops_load((const char *const *) invocation->arguments, error);

    if (scenarios == NULL)
        return FALSE;
    interrupt_catch();

    g_autoptr(GPtrArray) comparisons =
        ops_compare_matrix(scenarios, &invocation->variations, &invocation->options, error);

    return report_comparisons(invocation, comparisons, error);
}

gboolean
command_diff(Invocation *invocation, GError **error)
{
    interrupt_catch();

    g_autoptr(GPtrArray) comparisons =
        ops_diff((const char *const *) invocation->arguments, &invocation->variations,
                 &invocation->options, error);

    for (guint i = 0; comparisons != NULL && i < comparisons->len; i++)
        if (((Comparison *) comparisons->pdata[i])->differences->len > 0)
            invocation->status = STATUS_FAILED;
    return report_comparisons(invocation, comparisons, error);
}

/*
 * command_compare.c
 *    isolate matrix and isolate diff.
 */
#include "cli/cli.h"

#include "report/json.h"

/* The report's file is opened only now, as it may be one of those compared. */
static gboolean
report_comparisons(Invocation *invocation, json_t *comparisons, Standing standing, GError **error)
{
    if (comparisons == NULL || !output_open(invocation, error))
        return FALSE;
    invocation->status = status_combine(invocation->status, standing.status);
    if (invocation->options.run.strict && standing.has_notes)
        invocation->status = status_combine(invocation->status, STATUS_FAILED);
    if (invocation->report.format == FORMAT_TEXT)
        diff_text(&invocation->report.page, comparisons);
    else
        report_document(&invocation->report, json_incref(comparisons));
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
    if (invocation->report.format == FORMAT_TEXT)
        text_matrix(&invocation->report.page, matrix);
    else
        report_document(&invocation->report, json_report_matrix(matrix));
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

    Standing standing = {0};
    g_autoptr(json_t) comparisons = ops_compare_matrix(scenarios, &invocation->variations,
                                                       &invocation->options, &standing, error);

    return report_comparisons(invocation, comparisons, standing, error);
}

gboolean
command_diff(Invocation *invocation, GError **error)
{
    interrupt_catch();

    Standing standing = {0};
    g_autoptr(json_t) comparisons =
        ops_diff((const char *const *) invocation->arguments, &invocation->variations,
                 &invocation->options, &standing, error);

    invocation->status = standing.differs ? STATUS_FAILED : STATUS_PASSED;
    return report_comparisons(invocation, comparisons, standing, error);
}

/*
 * Nothing here names the server's version, so the text can be a pg_regress expected file.
 */
#include "report/report.h"
#include "run/claims.h"

static void
append_comment(GString *text, const char *label, const char *comment)
{
    g_autofree char *harmless = page_harmless(comment);
    g_auto(GStrv) lines = g_strsplit(harmless, "\n", -1);

    for (char **line = lines; *line != NULL; line++)
        g_string_append_printf(text, "# %s%s\n", label, *line);
}

/* An unescaped "# TODO" in a step's SQL would excuse its failure. */
static void
append_description(GString *text, const char *description)
{
    for (const char *c = description; *c != '\0'; c++)
    {
        if (*c == '#' || *c == '\\')
            g_string_append_c(text, '\\');
        g_string_append_c(text, *c != '\n' ? *c : ' ');
    }
}

static void
add_case(Report *report, const Case *test)
{
    GString *text = report->page.text;
    gboolean ok = test->result <= CASE_SKIPPED;

    g_string_append_printf(text, "%s %u - ", ok ? "ok" : "not ok", ++report->cases);
    append_description(text, test->name);
    if (test->result == CASE_SKIPPED)
    {
        g_string_append(text, " # SKIP ");
        append_description(text, test->message->str);
    }
    g_string_append_c(text, '\n');
    if (!ok)
        append_comment(text, "  ", test->message->str);
}

void
tap_begin(Report *report)
{
    g_string_append(report->page.text, "TAP version 13\n");
}

void
tap_add(Report *report, const Trace *trace)
{
    GString *text = report->page.text;
    g_autoptr(GPtrArray) cases = cases_of(trace);
    g_autofree char *title = trace_title(trace, trace->scenario->source);
    g_autofree char *errors = claims_describe_unclaimed(trace);

    append_comment(text, "", title);
    for (guint i = 0; i < cases->len; i++)
        add_case(report, cases->pdata[i]);
    ptr_array_foreach(const Finding, finding, trace->recording->anomalies)
        append_comment(text, "  ", finding->explanation);
    for (guint i = 0; i < trace->recording->notes->len; i++)
        append_comment(text,
                       "note: ", ((Finding *) trace->recording->notes->pdata[i])->explanation);
    if (errors != NULL)
        append_comment(text, "warning: ", errors);
    array_foreach(const Problem, problem, trace->problems)
        if (problem->status == STATUS_PASSED)
            append_comment(text, "warning: ", problem->message);
}

void
tap_end(Report *report)
{
    g_string_append_printf(report->page.text, "1..%u\n", report->cases);
}

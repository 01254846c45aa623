#include "report/report.h"
#include "run/claims.h"

static const char *const elements[CASE_RESULTS] = {
    [CASE_SKIPPED] = "skipped", [CASE_FAILED] = "failure", [CASE_ERROR] = "error"};

/* Escapes each "%s".  XML cannot hold control characters, U+FFFE or U+FFFF at all. */
static void G_GNUC_PRINTF(2, 3) append_xml(GString *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);

    g_autoptr(GString) legal = g_string_new(escaped);

    g_string_replace(legal, "\xEF\xBF\xBE", "\\uFFFE", 0);
    g_string_replace(legal, "\xEF\xBF\xBF", "\\uFFFF", 0);
    g_string_append(text, legal->str);
}

static void
add_case(GString *text, const Case *test, const char *source)
{
    append_xml(text, "    <testcase classname=\"%s\" name=\"%s\" file=\"%s\"", source, test->name,
               source);
    if (test->line > 0)
        append_xml(text, " line=\"%d\"", test->line);
    if (test->result == CASE_PASSED)
        g_string_append(text, "/>\n");
    else
        append_xml(text, ">\n      <%s message=\"%s\">%s</%s>\n    </testcase>\n",
                   elements[test->result], test->message->str, test->message->str,
                   elements[test->result]);
}

void
junit_begin(Report *report)
{
    g_string_append(report->page.text,
                    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"isolate\">\n");
}

void
junit_add_suite(Report *report, const char *title, const char *source, const GPtrArray *cases,
                const GString *story)
{
    GString *text = report->page.text;
    g_autofree char *name = page_harmless(title);
    g_autofree char *file = page_harmless(source);
    guint counts[CASE_RESULTS] = {0};

    ptr_array_foreach(const Case, test, cases)
        counts[test->result]++;
    append_xml(text,
               "  <testsuite id=\"%u\" name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"%u\""
               " skipped=\"%u\">\n",
               report->added, name, cases->len, counts[CASE_FAILED], counts[CASE_ERROR],
               counts[CASE_SKIPPED]);
    for (guint i = 0; i < cases->len; i++)
        add_case(text, cases->pdata[i], file);
    if (story->len > 0)
        append_xml(text, "    <system-out>%s</system-out>\n", story->str);
    g_string_append(text, "  </testsuite>\n");
}

void
junit_add(Report *report, const Trace *trace)
{
    g_autoptr(GPtrArray) cases = cases_of(trace);
    g_autoptr(GString) story = g_string_new(NULL);
    g_autofree char *title = trace_title(trace, trace->scenario->name);
    g_autofree char *errors = claims_describe_unclaimed(trace);

    if (trace->error == NULL && (report->verbose || trace_status(trace) != STATUS_PASSED ||
                                 trace->recording->notes->len > 0 || errors != NULL))
        text_report(&(Page){.text = story, .width = JUNIT_WIDTH}, trace, report->extras);
    junit_add_suite(report, title, trace->scenario->source, cases, story);
}

void
junit_end(Report *report)
{
    g_string_append(report->page.text, "</testsuites>\n");
}

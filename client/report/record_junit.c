/*
 * One case for the command, one for the recording's completeness, and one for each
 * pattern, named by its fingerprint so that a CI system can follow it between runs.
 */
#include "report/cases.h"
#include "report/ci.h"
#include "report/record.h"

typedef struct Suite
{
    GString *cases;
    guint count;
    guint by_result[CASE_RESULTS];
} Suite;

static void
add_case(Suite *suite, const char *name, CaseResult result, const char *message)
{
    g_autofree char *harmless_name = page_harmless(name);
    g_autofree char *harmless = page_harmless(message != NULL ? message : "");
    g_autoptr(GString) text = g_string_new(harmless);

    junit_add_case(suite->cases, &(Case){harmless_name, 0, result, text}, "isolate record");
    suite->count++;
    suite->by_result[result]++;
}

static void
add_pattern(Suite *suite, const Pattern *pattern, gboolean verbose)
{
    g_autoptr(GString) story = g_string_new(NULL);
    g_autofree char *title = pattern_title(pattern);
    g_autofree char *name = g_strdup_printf("%s [%s]", title, pattern->fingerprint);

    record_text_pattern(&(Page){.text = story, .width = JUNIT_WIDTH}, pattern, verbose);
    add_case(suite, name,
             pattern_fails(pattern) ? CASE_FAILED
             : pattern->accepted    ? CASE_SKIPPED
                                    : CASE_PASSED,
             story->str);
}

void
record_report_junit(Report *report, const RecordResult *result)
{
    g_autoptr(GString) cases = g_string_new(NULL);
    g_autoptr(GString) story = g_string_new(NULL);
    g_autofree char *gaps = names_join(result->gaps, "\n");
    Suite suite = {.cases = cases};

    add_case(&suite, "the command succeeds",
             result->command_failure != NULL ? CASE_FAILED : CASE_PASSED, result->command_failure);
    add_case(&suite, "the recording is complete", *gaps != '\0' ? CASE_ERROR : CASE_PASSED, gaps);
    for (guint i = 0; i < result->patterns->len; i++)
        add_pattern(&suite, result->patterns->pdata[i], report->verbose);
    record_report_text(
        &(Report){.page = {.text = story, .width = JUNIT_WIDTH}, .verbose = report->verbose},
        result);

    junit_begin(report);
    append_xml(report->page.text,
               "  <testsuite name=\"isolate record\" tests=\"%u\" failures=\"%u\" errors=\"%u\""
               " skipped=\"%u\">\n",
               suite.count, suite.by_result[CASE_FAILED], suite.by_result[CASE_ERROR],
               suite.by_result[CASE_SKIPPED]);
    g_string_append(report->page.text, cases->str);
    append_xml(report->page.text, "    <system-out>%s</system-out>\n  </testsuite>\n", story->str);
    junit_end(report);
}

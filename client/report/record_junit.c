/*
 * One case for the command, one for the recording's completeness, and one for each
 * pattern, named by its fingerprint so that a CI system can follow it between runs.
 */
#include "report/report.h"
#include "report/results.h"

static void
add_pattern(GPtrArray *cases, const Pattern *pattern, gboolean verbose)
{
    g_autoptr(GString) story = g_string_new(NULL);
    g_autofree char *title = pattern_title(pattern);
    g_autofree char *name = g_strdup_printf("%s [%s]", title, pattern->fingerprint);

    record_text_pattern(&(Page){.text = story, .width = JUNIT_WIDTH}, pattern, verbose);
    cases_add(cases, name,
              pattern_fails(pattern) ? CASE_FAILED
              : pattern->accepted    ? CASE_SKIPPED
                                     : CASE_PASSED,
              story->str);
}

void
record_junit(Report *report, const RecordResult *result)
{
    g_autoptr(GPtrArray) cases = cases_new();
    g_autoptr(GString) story = g_string_new(NULL);
    g_autofree char *gaps = names_join(result->gaps, "\n");
    g_autofree char *doubts = names_join(result->doubts, "\n");

    cases_add(cases, "the command succeeds",
              result->command_failure != NULL ? CASE_FAILED : CASE_PASSED, result->command_failure);
    cases_add(cases, "the recording is complete", *gaps != '\0' ? CASE_ERROR : CASE_PASSED, gaps);
    if (*doubts != '\0')
        cases_add(cases, "the recording could show a race", CASE_ERROR, doubts);
    for (guint i = 0; i < result->patterns->len; i++)
        add_pattern(cases, result->patterns->pdata[i], report->verbose);
    record_text(&(Page){.text = story, .width = JUNIT_WIDTH}, result, report->verbose);

    junit_begin(report);
    junit_add_suite(report, "isolate record", "isolate record", cases, story);
    junit_end(report);
}

/*
 * As for a recording: one case for the test command, one for the search's completeness,
 * and one for each finding, named by its fingerprint.
 */
#include "report/race.h"

#include "race/finding.h"

static void
add_race(GPtrArray *cases, const RaceResult *result, const Race *race, gboolean verbose)
{
    g_autoptr(GString) story = g_string_new(NULL);
    g_autofree char *title = finding_title(race);
    g_autofree char *name = g_strdup_printf("%s [%s]", title, race->fingerprint);

    race_text_race(&(Page){.text = story, .width = JUNIT_WIDTH}, result, race, verbose);
    cases_add(cases, name, race->accepted ? CASE_SKIPPED : CASE_FAILED, story->str);
}

void
race_junit(Report *report, const RaceResult *result)
{
    g_autoptr(GPtrArray) cases = cases_new();
    g_autoptr(GString) story = g_string_new(NULL);
    g_autofree char *gaps = names_join(result->gaps, "\n");

    cases_add(cases, "the command succeeds",
              result->command_failure != NULL ? CASE_FAILED : CASE_PASSED, result->command_failure);
    cases_add(cases, "the search is complete", *gaps != '\0' ? CASE_ERROR : CASE_PASSED, gaps);
    ptr_array_foreach(const Race, race, result->races)
        add_race(cases, result, race, report->verbose);
    race_text(&(Page){.text = story, .width = JUNIT_WIDTH}, result, report->verbose);

    junit_begin(report);
    junit_add_suite(report, "isolate race", "isolate race", cases, story);
    junit_end(report);
}

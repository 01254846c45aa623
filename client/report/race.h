/*
 * race.h
 *    What came of racing requests, as text, JUnit, HTML and the JSON of docs/json.md.
 */
#ifndef ISOLATE_REPORT_RACE_H
#define ISOLATE_REPORT_RACE_H

#include "race/result.h"
#include "report/report.h"

/* If verbose, with every statement and row, and none cut. */
extern void race_text(Page *page, const RaceResult *result, gboolean verbose);

/* Parts of that text: one race; and the totals and the verdict, with which it ends. */
extern void race_text_race(Page *page, const RaceResult *result, const Race *race,
                           gboolean verbose);
extern void race_text_summary(Page *page, const RaceResult *result);

/* A new object with the document's members. */
extern json_t *race_json(const RaceResult *result);

/* The same for the document that its web page draws. */
extern json_t *race_html(const RaceResult *result, gboolean verbose);

/* A whole report. */
extern void race_junit(Report *report, const RaceResult *result);

#endif

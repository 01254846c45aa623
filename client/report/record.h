/*
 * record.h
 *    A recording's findings as text, HTML, JUnit, and the JSON of docs/json.md.
 */
#ifndef ISOLATE_REPORT_RECORD_H
#define ISOLATE_REPORT_RECORD_H

#include <jansson.h>

#include "record/result.h"
#include "report/format.h"

extern void record_report_text(Report *report, const RecordResult *result);
extern void record_report_json(Report *report, const RecordResult *result);
extern void record_report_html(Report *report, const RecordResult *result);
extern void record_report_junit(Report *report, const RecordResult *result);

/* One pattern's part of the text.  If verbose, with every step of its example. */
extern void record_text_pattern(Page *page, const Pattern *pattern, gboolean verbose);

/* A new object of a PatternStatement. */
extern json_t *record_json_statement(gconstpointer data);

/* The totals and the verdict, with which the text report ends. */
extern void record_text_summary(Page *page, const RecordResult *result);

#endif

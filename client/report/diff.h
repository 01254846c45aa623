/*
 * diff.h
 *    An array of comparisons as a whole report, for people or in JSON.
 */
#ifndef ISOLATE_REPORT_DIFF_H
#define ISOLATE_REPORT_DIFF_H

#include "compare/diff.h"
#include "report/page.h"

extern void diff_report_text(Page *page, const GPtrArray *comparisons);
extern void diff_report_json(Page *page, const GPtrArray *comparisons);

/* A new object with the document's members. */
extern json_t *diff_json(const GPtrArray *comparisons);

#endif

/*
 * ci.h
 *    The formats that CI systems read, JUnit XML and TAP, as parts of a ReportFormat.
 */
#ifndef ISOLATE_REPORT_CI_H
#define ISOLATE_REPORT_CI_H

#include "report/cases.h"
#include "report/format.h"

/* Of the text inside a JUnit report. */
#define JUNIT_WIDTH 100

/* The story is the suite's output, and is left out if it is empty. */
extern void junit_add_suite(Report *report, const char *title, const char *source,
                            const GPtrArray *cases, const GString *story);

extern void junit_begin(Report *report);
extern void junit_add(Report *report, const Trace *trace);
extern void junit_end(Report *report);

extern void tap_begin(Report *report);
extern void tap_add(Report *report, const Trace *trace);
extern void tap_end(Report *report);

#endif

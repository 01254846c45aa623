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

/* Appends XML, in which each "%s" is escaped. */
extern void append_xml(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

extern void junit_add_case(GString *text, const Case *test, const char *source);

extern void junit_begin(Report *report);
extern void junit_add(Report *report, const Trace *trace);
extern void junit_end(Report *report);

extern void tap_begin(Report *report);
extern void tap_add(Report *report, const Trace *trace);
extern void tap_end(Report *report);

#endif

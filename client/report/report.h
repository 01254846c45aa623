/*
 * report.h
 *    The formats, and a report in one of them that grows as the runs end.
 */
#ifndef ISOLATE_REPORT_REPORT_H
#define ISOLATE_REPORT_REPORT_H

#include "report/format.h"

/* What a report is about.  Not every format has a form for each. */
typedef enum Subject
{
    SUBJECT_NONE,
    SUBJECT_STEPPING,
    SUBJECT_RUNS,
    SUBJECT_COMPARISON,
    SUBJECT_SEARCH,
    SUBJECT_RECORD,
    SUBJECT_SHRINKAGE,
    SUBJECT_FIX,
    SUBJECT_FILES
} Subject;

/* With NULL, the default.  Fails if the format has no form for the subject. */
extern const ReportFormat *report_format_parse(const char *name, Subject subject, GError **error);

/* A new string, such as "text, json or html". */
extern char *report_format_names(Subject subject);

extern void report_begin(Report *report, guint expected);
extern void report_add(Report *report, const Trace *trace);
extern void report_end(Report *report);

#endif

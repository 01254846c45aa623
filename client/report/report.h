/*
 * report.h
 *    The formats, and a report in one of them that grows as the runs end.
 */
#ifndef ISOLATE_REPORT_REPORT_H
#define ISOLATE_REPORT_REPORT_H

#include "record/result.h"
#include "report/cases.h"
#include "report/text.h"

/* Each is a bit, so that a command can say which it offers.  The first is the default. */
typedef enum Format
{
    FORMAT_TEXT = 1 << 0,
    FORMAT_JSON = 1 << 1,
    FORMAT_HTML = 1 << 2,
    FORMAT_JUNIT = 1 << 3,
    FORMAT_TAP = 1 << 4,
    FORMAT_DOT = 1 << 5,
    FORMAT_ISOLATIONTESTER = 1 << 6,
    FORMAT_SARIF = 1 << 7,
    FORMAT_ALL = (1 << 8) - 1
} Format;

typedef struct Report
{
    Format format;
    Page page;        /* the caller may take text from it at any time */
    gboolean verbose; /* tell the whole story of passing runs too, however many there are */
    Extras extras;
    guint expected; /* traces */
    guint added;
    guint skipped; /* of those; the others are counted by status */
    guint cases;   /* so far, for TAP */
    guint by_status[STATUS_NO_VERDICT + 1];
    gboolean after_story; /* the last trace was told in full */
} Report;

/* With NULL, the default.  Fails unless it is one of those offered. */
extern gboolean report_format_parse(const char *name, guint offered, Format *format,
                                    GError **error);
extern const char *report_format_name(Format format);

/* A new string, such as "text, json or html". */
extern char *report_format_names(guint offered);

/* A whole report in JSON or HTML.  It takes over the document's members. */
extern void report_document(Report *report, json_t *members);

extern void report_begin(Report *report, guint expected);
extern void report_add(Report *report, const Trace *trace);
extern void report_end(Report *report);

/* What those three call for the formats that have a file of their own. */
extern void junit_begin(Report *report);
extern void junit_add(Report *report, const Trace *trace);
extern void junit_end(Report *report);
extern void tap_begin(Report *report);
extern void tap_add(Report *report, const Trace *trace);
extern void tap_end(Report *report);
extern void dot_add(Report *report, const Trace *trace);
extern void isolationtester_add(Report *report, const Trace *trace);

/* Of the text inside a JUnit report. */
#define JUNIT_WIDTH 100

/* The story is the suite's output, and is left out if it is empty. */
extern void junit_add_suite(Report *report, const char *title, const char *source,
                            const GPtrArray *cases, const GString *story);

/* A whole report. */
extern void record_junit(Report *report, const RecordResult *result);

#endif

/*
 * report.h
 *    The formats, and a report in one of them that grows as the runs end.
 */
#ifndef ISOLATE_REPORT_REPORT_H
#define ISOLATE_REPORT_REPORT_H

#include "fix/fix.h"
#include "compare/matrix.h"
#include "shrink/shrink.h"
#include "record/findings.h"
#include "report/text.h"

typedef struct Report Report;

/* Each writes to the report's page.  All but add_trace may be NULL. */
typedef struct ReportFormat
{
    const char *name;
    void (*begin)(Report *report);
    void (*add_trace)(Report *report, const Trace *trace);
    void (*end)(Report *report);
    void (*add_matrix)(Report *report, const Matrix *matrix); /* a whole report by itself */
    void (*add_comparisons)(Page *page, const GPtrArray *comparisons); /* likewise */
    void (*add_search)(Page *page, const Search *search);              /* likewise */
    void (*add_findings)(Report *report, const Findings *findings);    /* likewise */
    void (*add_shrinkage)(Page *page, const Shrinkage *shrinkage);     /* likewise */
    void (*add_fix)(Page *page, const Fix *fix);                       /* likewise */
    void (*add_list)(Page *page, const GPtrArray *scenarios);          /* likewise */
    void (*add_lints)(Page *page, const GPtrArray *lints);             /* likewise */
    gboolean terse; /* it has no place for locks, plans or messages */
} ReportFormat;

/* What a report is about.  Not every format has a form for each. */
typedef enum Subject
{
    SUBJECT_NONE,
    SUBJECT_STEPPING,
    SUBJECT_RUNS,
    SUBJECT_COMPARISON,
    SUBJECT_SEARCH,
    SUBJECT_FINDINGS,
    SUBJECT_SHRINKAGE,
    SUBJECT_FIX,
    SUBJECT_FILES
} Subject;

struct Report
{
    const ReportFormat *format;
    Page page;        /* the caller may take text from it at any time */
    gboolean verbose; /* tell the whole story of passing runs too, however many there are */
    Extras extras;
    guint expected; /* traces */
    guint added;
    guint skipped; /* of those; the others are counted by status */
    guint cases;   /* so far, for TAP */
    guint by_status[STATUS_NO_VERDICT + 1];
    gboolean after_story; /* the last trace was told in full */
};

/* With NULL, the default.  Fails if the format has no form for the subject. */
extern const ReportFormat *report_format_parse(const char *name, Subject subject, GError **error);

/* A new string, such as "text, json or html". */
extern char *report_format_names(Subject subject);

extern void report_begin(Report *report, guint expected);
extern void report_add(Report *report, const Trace *trace);
extern void report_end(Report *report);

#endif

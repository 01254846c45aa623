/*
 * format.h
 *    What a format of report.h must provide, and the report that it writes to.
 */
#ifndef ISOLATE_REPORT_FORMAT_H
#define ISOLATE_REPORT_FORMAT_H

#include "fix/fix.h"
#include "compare/matrix.h"
#include "shrink/shrink.h"
#include "record/result.h"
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
    void (*add_record)(Report *report, const RecordResult *result);    /* likewise */
    void (*add_shrinkage)(Page *page, const Shrinkage *shrinkage);     /* likewise */
    void (*add_fix)(Page *page, const Fix *fix);                       /* likewise */
    void (*add_list)(Page *page, const GPtrArray *scenarios);          /* likewise */
    void (*add_lints)(Page *page, const GPtrArray *lints);             /* likewise */
    gboolean terse; /* it has no place for locks, plans or messages */
} ReportFormat;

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

#endif

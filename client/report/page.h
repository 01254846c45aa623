/*
 * page.h
 *    Text for a terminal.  All that is put on a page is first made harmless, so
 *    a scenario's text cannot move the cursor, and is wrapped to the page's width.
 */
#ifndef ISOLATE_REPORT_PAGE_H
#define ISOLATE_REPORT_PAGE_H

#include "containers.h"
#include "status.h"

/* Where the text of a verdict starts, after its label. */
#define VERDICT_COLUMN 9

/* Colour only repeats what the words say. */
typedef enum Ink
{
    INK_PLAIN,
    INK_STRONG,
    INK_FAINT,
    INK_GOOD,
    INK_WARNING,
    INK_BAD,
    INK_STRUCK
} Ink;

/* How a line of a verdict starts.  The first four are the statuses that they stand for. */
typedef enum Label
{
    LABEL_OK = STATUS_PASSED,
    LABEL_FAILED = STATUS_FAILED,
    LABEL_INVALID = STATUS_BAD_INPUT,
    LABEL_UNKNOWN = STATUS_NO_VERDICT,
    LABEL_SKIPPED,
    LABEL_PARTIAL,
    LABEL_WARNING,
    LABEL_NOTE,
    LABEL_NONE
} Label;

typedef struct Page
{
    GString *text; /* NULL in a page that only collects a verdict */
    int width;
    gboolean colour;
    int column;      /* of the line being written */
    json_t *verdict; /* if not NULL, an array that gets each line of page_verdict() */
} Page;

/* A new copy in which control characters, other than line ends, are spelt out. */
extern char *page_harmless(const char *text);

/* Columns that harmless text takes. */
extern int page_measure(const char *text);

/* A new copy on one line, cut to at most that many characters and "...". */
extern char *page_abridge(const char *text, int length);

/*
 * A new array of harmless lines that fit the width.  A line's continuations are
 * indented by hang more than it is.  SQL is broken before a clause where it can be.
 */
extern GPtrArray *page_wrap(const char *text, int width, int hang, gboolean sql);

/* Writes text of one line from the given column, or from here if that is further right. */
extern void page_put(Page *page, int column, Ink ink, const char *text);
extern void page_end_line(Page *page);

/* These write wrapped text from the given column, as page_put() does, and end the line. */
extern void page_put_wrapped(Page *page, int column, int hang, Ink ink, const char *text,
                             gboolean sql);
extern void page_say(Page *page, int column, int hang, Ink ink, const char *format, ...)
    G_GNUC_PRINTF(5, 6);

/* One line of a verdict.  JSON and the web pages get their verdicts from the same calls. */
extern void page_verdict(Page *page, Label label, const char *format, ...) G_GNUC_PRINTF(3, 4);
extern void page_verdict_each(Page *page, Label label, const GPtrArray *sentences);

/* "s" unless the count is 1. */
extern const char *plural(guint64 count);

/* Of the lines of a collected verdict, the one that speaks for all; NULL if there is none. */
extern json_t *page_headline(const json_t *verdict);

#endif

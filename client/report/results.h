/*
 * results.h
 *    The report of each command whose result comes all at once.  For a result X, X_text() writes
 *    on a page, X_json() returns a new object with the members of its JSON document, and X_html()
 *    the same for the document that its web page draws.
 */
#ifndef ISOLATE_REPORT_RESULTS_H
#define ISOLATE_REPORT_RESULTS_H

#include "fix/fix.h"
#include "record/result.h"
#include "report/page.h"
#include "shrink/shrink.h"

extern void search_text(Page *page, const Search *search);
extern json_t *search_json(const Search *search);
extern json_t *search_html(const Search *search);
extern json_t *search_json_violation(const Violation *violation);

/* A count that may be huge: a new phrase such as "70 orders", or a new number. */
extern char *search_spell_count(double count, const char *noun);
extern json_t *search_json_count(double count);

extern void shrink_text(Page *page, const Shrinkage *shrinkage);
extern json_t *shrink_json(const Shrinkage *shrinkage);

/* New lines that say how far each has come. */
extern char *search_progress_line(const Search *search);
extern char *shrink_progress_line(const Shrinkage *shrinkage);

/* If verbose, with every remedy, those that were rejected, and the counterexample. */
extern void fix_text(Page *page, const Fix *fix, gboolean verbose);
extern json_t *fix_json(const Fix *fix);

/* Of what columns_compare() returns, which is JSON already. */
extern void diff_text(Page *page, const json_t *members);

/* Of arrays of Scenario, and of Lint. */
extern void list_text(Page *page, const GPtrArray *scenarios);
extern json_t *list_json(const GPtrArray *scenarios);
extern void lints_text(Page *page, const GPtrArray *lints);
extern json_t *lints_json(const GPtrArray *lints);

/* If verbose, with whole statements and every step of each example. */
extern void record_text(Page *page, const RecordResult *result, gboolean verbose);
extern json_t *record_json(const RecordResult *result);
extern json_t *record_html(const RecordResult *result, gboolean verbose);
extern void record_sarif(GString *text, const RecordResult *result);

/* A new line that sums a pattern up: its kind, tables, route, file and line, and count. */
extern char *record_text_line(const Pattern *pattern);

/* The lines of the verdict that are about the recording itself, and the accepted list. */
extern void record_text_caveats(Page *page, const RecordResult *result);

/* Parts of that text: one pattern; and the totals and the verdict, with which it ends. */
extern void record_text_pattern(Page *page, const Pattern *pattern, gboolean verbose);
extern void record_text_summary(Page *page, const RecordResult *result);

/* Parts that the reports of "race" share.  The path and the problem are a pattern's. */
extern void record_text_export(Page *page, const char *path, const char *problem);
extern json_t *record_json_export(const char *path, const char *problem);
extern json_t *record_html_finding(const char *title, json_int_t count, gboolean fails,
                                   json_t *statements, const char *text, json_t *replay);

/* Of the text inside a page. */
#define HTML_TEXT_WIDTH 120

#endif

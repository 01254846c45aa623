/*
 * search.h
 *    A search as text, and as the JSON of docs/explore.md.
 */
#ifndef ISOLATE_REPORT_SEARCH_H
#define ISOLATE_REPORT_SEARCH_H

#include <jansson.h>

#include "search/search.h"
#include "report/page.h"

extern void search_report_text(Page *page, const Search *search);
extern void search_report_json(Page *page, const Search *search);
extern void search_report_html(Page *page, const Search *search);

/* A new object of a "headline" and "remarks", for a page. */
extern json_t *search_summary(const Search *search);

/* A new object, as the report has it. */
extern json_t *search_json_violation(const Violation *violation);

/* A new line that says how far it has come. */
extern char *search_progress_line(const Search *search);

/* A count that may be huge: a new phrase such as "70 orders", or a new number. */
extern char *search_spell_count(double count, const char *noun);
extern json_t *search_json_count(double count);

/* Each sentence after the label. */
extern void search_write_lines(Page *page, const char *label, Ink ink, const GPtrArray *lines);

#endif

/*
 * search.h
 *    A search as text, and as JSON.
 */
#ifndef ISOLATE_REPORT_SEARCH_H
#define ISOLATE_REPORT_SEARCH_H

#include "search/search.h"
#include "report/page.h"

extern void search_report_text(Page *page, const Search *search);
extern void search_report_json(Page *page, const Search *search);
extern void search_report_html(Page *page, const Search *search);

/* A new object with the document's members. */
extern json_t *search_json(const Search *search);

/* A new object, as the report has it. */
extern json_t *search_json_violation(const Violation *violation);

/* A new line that says how far it has come. */
extern char *search_progress_line(const Search *search);

/* A count that may be huge: a new phrase such as "70 orders", or a new number. */
extern char *search_spell_count(double count, const char *noun);
extern json_t *search_json_count(double count);

#endif

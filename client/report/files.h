/*
 * files.h
 *    Reports on scenarios that were read but not run: a list of them, and their lints.
 */
#ifndef ISOLATE_REPORT_FILES_H
#define ISOLATE_REPORT_FILES_H

#include "report/page.h"

/* These take an array of Scenario. */
extern void files_list_text(Page *page, const GPtrArray *scenarios);
extern void files_list_json(Page *page, const GPtrArray *scenarios);

/* These take an array of Lint. */
extern void files_lint_text(Page *page, const GPtrArray *lints);
extern void files_lint_json(Page *page, const GPtrArray *lints);

#endif

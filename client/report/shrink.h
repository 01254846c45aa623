/*
 * shrink.h
 *    A shrunk scenario as text, and as JSON.
 */
#ifndef ISOLATE_REPORT_SHRINK_H
#define ISOLATE_REPORT_SHRINK_H

#include "shrink/shrink.h"
#include "report/page.h"

extern void shrink_report_text(Page *page, const Shrinkage *shrinkage);
extern void shrink_report_json(Page *page, const Shrinkage *shrinkage);

/* A new object with the document's members. */
extern json_t *shrink_json(const Shrinkage *shrinkage);

/* A new line that says how far it has come. */
extern char *shrink_progress_line(const Shrinkage *shrinkage);

#endif

/*
 * fix.h
 *    Remedies as text, and as JSON.
 */
#ifndef ISOLATE_REPORT_FIX_H
#define ISOLATE_REPORT_FIX_H

#include "fix/fix.h"
#include "report/page.h"

extern void fix_report_text(Page *page, const Fix *fix);
extern void fix_report_json(Page *page, const Fix *fix);

/* A new object with the document's members. */
extern json_t *fix_json(const Fix *fix);

#endif

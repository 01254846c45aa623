/*
 * html_sheets.h
 *    The tables at each moment of a run, for the page.
 */
#ifndef ISOLATE_REPORT_HTML_SHEETS_H
#define ISOLATE_REPORT_HTML_SHEETS_H

#include <jansson.h>

#include "run/trace.h"

/* A new array of the schema's TableContents.  It is empty if the run took no glances. */
extern json_t *html_sheets(const Trace *trace);

#endif

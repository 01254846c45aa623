/*
 * html_trace.h
 *    A trace as the page is given it.  The page knows nothing of databases, so
 *    what it needs to draw any one moment of the run is worked out here.
 */
#ifndef ISOLATE_REPORT_HTML_TRACE_H
#define ISOLATE_REPORT_HTML_TRACE_H

#include <jansson.h>

#include "run/trace.h"

/* A new object: json_report_trace()'s, with the members that the schema marks "for the pages". */
extern json_t *html_trace(const Trace *trace);

#endif

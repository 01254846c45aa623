/*
 * json.h
 *    Traces and matrices as JSON, described in docs/json.md.  Each function
 *    appends to the text.
 */
#ifndef ISOLATE_REPORT_JSON_H
#define ISOLATE_REPORT_JSON_H

#include <jansson.h>

#include "compare/matrix.h"

/* A document is written a scenario at a time, so that only one trace need be in memory. */
extern void json_report_begin(GString *text);
extern void json_report_add(GString *text, json_t *trace, gboolean first); /* takes it over */
extern void json_report_end(GString *text);

/* A whole document: the format's number, then these members, which it takes over. */
extern void json_report_document(GString *text, json_t *members);

/* A new array of strings, with null for NULL. */
extern json_t *json_report_texts(const GPtrArray *list);

/* A new object: one of a document's "scenarios". */
extern json_t *json_report_trace(const Trace *trace);

extern void json_report_matrix(GString *text, const Matrix *matrix);

#endif

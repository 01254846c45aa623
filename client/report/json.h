/*
 * json.h
 *    Traces and matrices as JSON, and what every JSON report is written with.
 *    docs/report.schema.json declares each member, and the tests refuse any other.
 */
#ifndef ISOLATE_REPORT_JSON_H
#define ISOLATE_REPORT_JSON_H

#include <jansson.h>

#include "compare/matrix.h"

/* A document is written a scenario at a time, so that only one trace need be in memory. */
extern void json_report_begin(GString *text);
extern void json_report_add(GString *text, json_t *trace, gboolean first); /* takes it over */
extern void json_report_end(GString *text);

/* A whole document, new or appended: the format's number, then the members, which they take over.
 */
extern json_t *json_report_with_format(json_t *members);
extern void json_report_document(GString *text, json_t *members);

/* New arrays, which are empty for a NULL list.  A NULL text becomes null. */
extern json_t *json_report_list(const GPtrArray *items, json_t *(*convert)(gconstpointer item));
extern json_t *json_report_texts(const GPtrArray *list);

/* A new object: one of a document's "scenarios". */
extern json_t *json_report_trace(const Trace *trace);

/* A new object with the document's members. */
extern json_t *json_report_matrix(const Matrix *matrix);

#endif

/*
 * json.h
 *    Traces and matrices as JSON, and what every JSON report is written with.
 *    docs/report.schema.json declares each member, and the tests refuse any other.
 */
#ifndef ISOLATE_REPORT_JSON_H
#define ISOLATE_REPORT_JSON_H

#include "compare/matrix.h"
#include "containers.h"

#define JSON_FORMAT 1

/* Appends the value, and takes it over. */
extern void json_report_dump(GString *text, json_t *value);

/* A whole document, new or appended.  They take over its members; with NULL there is none. */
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

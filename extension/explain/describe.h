/*
 * Values, rows, predicates and plans as text.  Results are palloc'd.
 *
 * None of it holds an xid, a pid or a time, so it can stand in an expected file.
 */
#ifndef ISOLATE_EXPLAIN_DESCRIBE_H
#define ISOLATE_EXPLAIN_DESCRIBE_H

#include "history/history.h"

/* While it is set, "?" stands for each value in a literal, key, predicate or statement. */
extern bool describe_redacts;

extern const char *const outcome_names[];
extern const char *const isolation_names[];

/* The live columns' values: each type's own output, "?" if it is gone, or NULL for a null. */
extern List *describe_values(const Image *image);

/* Adds the names of their types to a list, if one is given. */
extern List *describe_parameters(const Statement *statement, List **types);

/* On one line, quoted unless it is a number, and cut short if it is long. */
extern char *describe_literal(const Image *image, AttrNumber column);

/* Text on one line, cut at about that many characters. */
extern char *describe_briefly(const char *text, int width);
extern char *describe_sql(const char *sql, int width);

/* On one line.  A longer statement loses its values and columns, and never its conditions. */
extern char *describe_statement(const char *sql, int width);

/* The columns that an image holds, and those in which two images differ. */
extern Bitmapset *describe_live_columns(const Shape *shape);
extern Bitmapset *describe_changed_columns(const Image *before, const Image *after);
extern const char *describe_column(const Shape *shape, AttrNumber column);
extern List *describe_column_names(const Shape *shape, const Bitmapset *columns);

/* "balance = 100, owner = 'ann'" */
extern char *describe_assignments(const Image *image, const Bitmapset *columns);

/* "id=1": the row's key when the recording first met it. */
extern char *describe_key(const Row *row);

/* The key that it had when the write met it, if that is a write of this row.  It may be NULL. */
extern char *describe_key_at(const Row *row, const Write *write);

/* NULL if every row matches. */
extern char *describe_predicate(const Read *read);

/* "Index Scan using account_pkey" */
extern char *describe_plan(const Read *scan);

#endif

/*
 * diff.h
 *    What differs between runs.  Each run is reduced to facts, which are taken
 *    from its trace in JSON, so a saved run compares just as a fresh one does.
 *
 * The result is JSON too, as docs/report.schema.json declares it, and the text is drawn from that.
 */
#ifndef ISOLATE_COMPARE_DIFF_H
#define ISOLATE_COMPARE_DIFF_H

#include "containers.h"
#include "status.h"

/* In the order in which they are reported, each with its value. */
typedef enum FactKind
{
    FACT_FINDINGS,    /* an array of "lost update (P4)" */
    FACT_INVARIANT,   /* "holds" or "broken" */
    FACT_STEP,        /* {state, blocked, sqlstate, message, results: [{tag, row_count, rows}]} */
    FACT_TRANSACTION, /* a string: its status */
    FACT_TABLE        /* {row_count, rows} */
} FactKind;

/* The runs at one level on one server, or those of one saved report. */
typedef struct Column
{
    const char *label; /* "serializable", "first" */
    char *server;      /* "PostgreSQL 18", where the label alone does not name it; or NULL */
    char *product;     /* its server's name and version, or NULL */
    json_t *runs;      /* as column_read() leaves them */
    GError *error;     /* why it lacks some, or NULL */
} Column;

/* Which runs are compared, if of the same permutation.  Of several that are alike, the nth are. */
typedef enum Pairing
{
    PAIR_IN_ORDER,
    PAIR_BY_NAME,
    PAIR_BY_SOURCE
} Pairing;

/* How all the comparisons together turned out. */
typedef struct Standing
{
    Status status; /* STATUS_PASSED if every side ran and was recorded in full */
    gboolean has_notes;
    gboolean differs;
} Standing;

/* A new array that owns its columns. */
extern GPtrArray *columns_new(void);
extern Column *columns_add(GPtrArray *columns, const char *label);

/*
 * Adds a run, or fails if the JSON is not a trace.  A run has its trace's "name" and "source",
 * a "permutation", a "status", "has_notes", and what a side says of itself.  Unless it has an
 * "error", it has "facts": {kind, position, subject, sql, value}, each under a name that is the
 * same for the same thing in another run.
 */
extern gboolean column_read(Column *column, json_t *trace, GError **error);

/*
 * A new object of "comparisons", each with a side for every column; it adds to a zeroed standing.
 * Fails, with the first column's error, if no column has any run.
 */
extern json_t *columns_compare(GPtrArray *columns, Pairing pairing, Standing *standing,
                               GError **error);

/* An error's wording, which varies between versions, does not count. */
extern gboolean fact_values_equal(json_t *a, json_t *b);

#endif

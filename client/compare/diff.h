/*
 * diff.h
 *    What differs between runs.  Each run is reduced to facts, which are taken
 *    from its trace in JSON, so a saved run compares just as a fresh one does.
 *
 * A comparison owns its sides and its differences.
 */
#ifndef ISOLATE_COMPARE_DIFF_H
#define ISOLATE_COMPARE_DIFF_H

#include <jansson.h>

#include "status.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* In the order in which they are reported. */
typedef enum FactKind
{
    FACT_FINDINGS,    /* an array of "lost update (P4)" */
    FACT_INVARIANT,   /* "holds" or "broken" */
    FACT_STEP,        /* {state, blocked, sqlstate, message, results: [{tag, row_count, rows}]} */
    FACT_TRANSACTION, /* a string: its status */
    FACT_TABLE        /* {row_count, rows} */
} FactKind;

typedef struct Fact
{
    FactKind kind;
    char *identity; /* the same for the same thing in another run */
    char *subject;  /* "step 6 (T2)" */
    char *sql;      /* may be NULL */
    int position;   /* among those of its kind */
    json_t *value;
} Fact;

/* One run, or the reason why there was none. */
typedef struct Side
{
    char *label;  /* of its column */
    char *server; /* likewise */
    char *name;   /* of its scenario */
    char *source;
    char *permutation; /* the names of its steps, if it is one of a spec's; or NULL */
    char *about;       /* what ran, and where; NULL if nothing did */
    int major;         /* of its server, or 0 */
    GError *error;     /* why it has no facts, or NULL */
    GPtrArray *facts;
    GPtrArray *caveats; /* sentences on what its facts cannot show */
    gboolean complete;  /* its recording had no gap */
    gboolean has_notes; /* each of which is among its caveats */
} Side;

/* The runs at one level on one server, or those of one saved report. */
typedef struct Column
{
    const char *label; /* "serializable", "first" */
    char *server;      /* "PostgreSQL 18", where the label alone does not name it; or NULL */
    int major;         /* of its server, or 0 */
    GPtrArray *sides;
    GError *error; /* why it lacks some, or NULL */
} Column;

/* Which runs are compared, if of the same permutation.  Of several that are alike, the nth are. */
typedef enum Pairing
{
    PAIR_IN_ORDER,
    PAIR_BY_NAME,
    PAIR_BY_SOURCE
} Pairing;

/* A fact on which the sides that ran do not all agree. */
typedef struct Difference
{
    const Fact *fact;  /* of the first side that has it */
    GPtrArray *values; /* json_t for each side; NULL where it lacks the fact or did not run */
} Difference;

typedef struct Comparison
{
    char *name;
    GPtrArray *sides;
    GPtrArray *differences;
} Comparison;

/* A new array that owns its columns. */
extern GPtrArray *columns_new(void);
extern Column *columns_add(GPtrArray *columns, const char *label);

/* Adds a side for a trace.  Fails only if the JSON is not one. */
extern gboolean column_read(Column *column, json_t *trace, GError **error);

/* Gives a side the facts of a trace, or the error that cut that run short; fails likewise. */
extern gboolean side_read(Side *side, json_t *trace, GError **error);

/*
 * Moves the sides into a new array of comparisons, each with a side for every
 * column.  Fails, with the first column's error, if no column has any.
 */
extern GPtrArray *columns_compare(GPtrArray *columns, Pairing pairing, GError **error);

/* Either may be NULL.  An error's wording, which varies between versions, does not count. */
extern gboolean fact_values_equal(json_t *a, json_t *b);

/* STATUS_PASSED if every side ran and was recorded in full, whatever the differences. */
extern Status comparison_status(const Comparison *comparison);

extern gboolean comparison_has_notes(const Comparison *comparison);

#endif

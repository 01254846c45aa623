/*
 * matrix.h
 *    Which anomalies appear at which isolation level, beside what Hermitage publishes.
 */
#ifndef ISOLATE_COMPARE_MATRIX_H
#define ISOLATE_COMPARE_MATRIX_H

#include "run/run.h"

#define MATRIX_MAX_LEVELS 4

typedef enum Observation
{
    OBSERVED_NOTHING, /* no scenario probes it, or one that does had no verdict */
    OBSERVED_PREVENTED,
    OBSERVED_WITH_WRITES, /* the probes tagged "read-only" did not show it, but another did */
    OBSERVED_APPEARED
} Observation;

typedef struct Cell
{
    Observation observed;
    Observation published;
    GPtrArray *traces; /* of the scenarios that probe this anomaly, at this level */
    guint notes;       /* in those */
} Cell;

/* Owns its traces, and holds a reference to their scenarios. */
typedef struct Matrix
{
    int postgresql; /* its major version, or 0 on another engine */
    const char *product;
    EngineKind engine;
    Level weakest; /* that of the first column */
    int levels;
    gboolean strict; /* a note fails it */
    GPtrArray *scenarios;
    Cell cells[ANOMALY_KINDS][MATRIX_MAX_LEVELS];
} Matrix;

/* The weakest level that is not just another name for the next. */
extern Level matrix_weakest_level(EngineKind engine);

/* Runs each scenario that probes an anomaly at each level, ignoring its claims. */
extern Matrix *matrix_run(Scratch *scratch, GPtrArray *scenarios, const RunOptions *options,
                          GError **error);
extern void matrix_free(Matrix *matrix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matrix, matrix_free)

extern Status cell_status(const Cell *cell);
extern Status matrix_status(const Matrix *matrix);

#endif

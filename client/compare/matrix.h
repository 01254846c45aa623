/*
 * matrix.h
 *    Which anomalies appear at which isolation level, beside what Hermitage publishes.
 */
#ifndef ISOLATE_COMPARE_MATRIX_H
#define ISOLATE_COMPARE_MATRIX_H

#include "run/run.h"

#define MATRIX_LEVELS 3
#define MATRIX_LEVEL(column) ((Level) (LEVEL_READ_COMMITTED + (column)))

typedef enum Observation
{
    OBSERVED_NOTHING, /* no scenario probes it, or one that does had no verdict */
    OBSERVED_PREVENTED,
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
    int server_major;
    gboolean strict; /* a note fails it */
    GPtrArray *scenarios;
    Cell cells[ANOMALY_KINDS][MATRIX_LEVELS];
} Matrix;

/* Runs each scenario that probes an anomaly at each level, ignoring its claims. */
extern Matrix *matrix_run(Scratch *scratch, GPtrArray *scenarios, const RunOptions *options,
                          GError **error);
extern void matrix_free(Matrix *matrix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matrix, matrix_free)

extern Status cell_status(const Cell *cell);
extern Status matrix_status(const Matrix *matrix);

#endif

/*
 * Edges and cycles as the graph sees them, and the code of a cycle.
 */
#ifndef ISOLATE_COMMON_CYCLE_H
#define ISOLATE_COMMON_CYCLE_H

#include <stdbool.h>

#include "common/anomaly.h"

/* In the order that a cycle prefers them, where several join the same two nodes. */
typedef enum EdgeKind
{
    EDGE_WW,
    EDGE_WR,
    EDGE_RW
} EdgeKind;

/* What the graph needs to know of an edge. */
typedef struct Arc
{
    int from;
    int to;
    int row;
    EdgeKind kind;
    bool predicate;
    bool certain;
    bool guarded;
} Arc;

/* Gravest first.  A cycle has the grade of its weakest edge. */
typedef enum Grade
{
    GRADE_CERTAIN,
    GRADE_UNCERTAIN,
    GRADE_GUARDED
} Grade;

extern const char *const edge_kind_names[];

/* Each edge leads to where the next begins.  It starts with an rw edge if it has one. */
typedef struct Cycle
{
    const Arc **edges;
    int length;
} Cycle;

extern Grade arc_grade(const Arc *edge);

/* The first code that fits. */
extern Code cycle_code(const Cycle *cycle);

#endif

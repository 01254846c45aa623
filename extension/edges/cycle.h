/*
 * Edges and cycles as the graph sees them, and the names of anomalies.
 */
#ifndef ISOLATE_EDGES_CYCLE_H
#define ISOLATE_EDGES_CYCLE_H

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

typedef enum Code
{
    CODE_G0,
    CODE_G1A,
    CODE_G1B,
    CODE_G1C,
    CODE_OTV,
    CODE_P4,
    CODE_PMP,
    CODE_G_SINGLE,
    CODE_G2_ITEM,
    CODE_G2
} Code;

typedef struct CodeNames
{
    const char *code;
    const char *name;
    const char *name_for_units; /* where the usual one would speak of uncommitted data */
} CodeNames;

extern const CodeNames code_names[];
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

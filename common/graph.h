/*
 * The dependency graph, and the search for its cycles.  This is plain C over
 * numbered nodes: it knows nothing of the server, and allocates with palloc.
 */
#ifndef ISOLATE_COMMON_GRAPH_H
#define ISOLATE_COMMON_GRAPH_H

#include "common/cycle.h"

typedef struct Graph Graph;

typedef void (*CycleHandler)(const Cycle *cycle, void *argument);

extern Graph *graph_create(void);

/* In the server, deleting the memory context does as well.  The edges are the caller's. */
extern void graph_free(Graph *graph);

/* The edge is not copied.  It counts once both of its ends have committed. */
extern void graph_add_edge(Graph *graph, const Arc *edge);

/* The edges that leave a node, until the next is added. */
extern const Arc *const *graph_edges_from(Graph *graph, int node, int *count);

/*
 * Commit a node, and report cycles that this closes: at least one if there is
 * any, and the gravest first.  A Cycle lasts only for the call of the handler.
 */
extern void graph_commit(Graph *graph, int node, CycleHandler handler, void *argument);

/* Commit a node without looking for cycles. */
extern void graph_set_committed(Graph *graph, int node);

/* Would the first of these nodes lie on a cycle, if they all had committed? */
extern bool graph_would_cycle(Graph *graph, const int *nodes, int count);

/*
 * A node on the fringe may have edges to nodes that the graph lacks.  Until a
 * search has met one, all that was reported is what the full graph would give.
 */
extern void graph_set_fringe(Graph *graph, int node);
extern bool graph_met_a_fringe(const Graph *graph);

/*
 * Reorder the committed nodes, given in commit order, so that every edge leads
 * forward and as little as possible moves.  Returns false if there is a cycle.
 */
extern bool graph_serial_order(Graph *graph, int *nodes, int count);

#endif

/*
 * graph.h
 *    The dependency graph as reports draw it: one arrow for all the edges that
 *    differ only in their rows and steps.
 */
#ifndef ISOLATE_REPORT_GRAPH_H
#define ISOLATE_REPORT_GRAPH_H

#include "containers.h"
#include "run/trace.h"

typedef struct Arrow
{
    const Edge *edge; /* the one to show: on an anomaly's cycle if any is, else the first */
    guint count;      /* of the edges that it stands for */
    gboolean on_cycle;
} Arrow;

/* A new array of Arrow, in the order of their first edges. */
extern GArray *graph_arrows(const Recording *recording);

/* A new list of what sets an edge apart, such as "uncertain"; it may be empty. */
extern char *graph_qualifiers(const Edge *edge);

#endif

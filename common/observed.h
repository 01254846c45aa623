/*
 * The anomalies that are no cycle: G1a, G1b and OTV.  They are checked from the
 * versions that a transaction's scans really returned, and not from its
 * snapshots, so they would show a server whose visibility rules were broken.
 * Plain C, like the graph.
 */
#ifndef ISOLATE_COMMON_OBSERVED_H
#define ISOLATE_COMMON_OBSERVED_H

#include "common/cycle.h"

typedef struct Observation
{
    int statement; /* ascending */
    int writer;
    bool missed;       /* it returned a version from before this writer's, not the writer's own */
    bool rolled_back;  /* the version that it returned never committed */
    bool intermediate; /* the writer went on to replace that version */
} Observation;

/* The index of the first observation that shows the anomaly, or -1. */
extern int observed_find(const Observation *observations, int count, Code code);

#endif

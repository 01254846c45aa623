/*
 * Finding the dangerous structure for which SSI cancelled a transaction:
 *
 *     in -rw-> pivot -rw-> out
 *
 * where "out" committed first, and may be "in" itself.
 */
#ifndef ISOLATE_EDGES_STRUCTURE_H
#define ISOLATE_EDGES_STRUCTURE_H

#include "history/history.h"

/* An rw-conflict as SSI sees it. */
typedef struct Conflict
{
    int weight;       /* of the evidence for it; 0 if there is none */
    const Edge *edge; /* if the write really mattered to the read */

    /* Otherwise, if they can be told: */
    const Read *read;
    const Write *write;
    const char *granularity; /* of the SIRead lock: table, page or row */
} Conflict;

typedef struct Structure
{
    Transaction *members[3]; /* in, pivot, out */
    Conflict conflicts[2];
    bool closes_cycle;
} Structure;

/* What all failures have in common.  Allocated in the current context. */
typedef struct StructureFinder StructureFinder;

extern StructureFinder *structure_finder_create(void);

/* Returns false if the recording does not show one. */
extern bool structure_find(StructureFinder *finder, const Failure *failure, Structure *structure);

#endif

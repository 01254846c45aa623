/*
 * Which steps of a run conflict: which pairs might have come out differently in
 * the other order.  Steps that do not conflict commute, so a search need try only
 * one of their orders.  It is safe to say that too many conflict.
 */
#ifndef ISOLATE_SEARCH_CONFLICTS_H
#define ISOLATE_SEARCH_CONFLICTS_H

#include "common/protocol.h"
#include "history/history.h"

/* What one step did.  Steps count from 1. */
typedef struct Footprint
{
    const Session *session; /* NULL if nothing was recorded of it */
    Moment moment;
    uint32 effects;
    Bitmapset *releases; /* the later steps that release what it locked */
    bool commits_write;
    const Read *sole_lock; /* the scan, if all that it did was to lock or write one row */
} Footprint;

typedef struct Conflicts
{
    int nsteps;
    Footprint *steps;
    char *kinds; /* nsteps by nsteps, row by row, and then a NUL */
} Conflicts;

/* Allocates in the current context. */
extern Conflicts *conflicts_find(int nsteps);

/* For the files that each find one family of conflicts: */
extern void conflicts_mark(Conflicts *conflicts, int a, int b, ConflictKind kind);
extern void conflicts_mark_all(Conflicts *conflicts, const Bitmapset *a, const Bitmapset *b,
                               ConflictKind kind);

/* The step, and those that release its locks. */
extern Bitmapset *conflicts_holding_steps(const Conflicts *conflicts, int step);

extern void conflicts_on_rows(Conflicts *conflicts);
extern void conflicts_under_ssi(Conflicts *conflicts);

/* Does the scan fix a unique key by equality? */
extern bool scan_is_by_key(const Read *scan);

#endif

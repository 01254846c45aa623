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
    bool places_row;
    const Read *sole_lock; /* the scan, if all that it did was to lock or write one row */
    bool only_yields;      /* all that it did was to meet one row, and DO NOTHING */
} Footprint;

typedef struct Conflicts
{
    int nsteps;
    Footprint *steps;
    char *kinds;            /* nsteps by nsteps, row by row, and then a NUL */
    List *contended;        /* from conflicts_contended_tables() */
    Bitmapset *felt_places; /* the steps that took several sessions' new rows as they lay */
    bool met_key_order;     /* a scan took rows of several sessions in the order of their values */
    bool felt_key_order;    /* and that order mattered, with or without an ORDER BY */
    List *borrowed;         /* names of places; see search/borrowed.h */
} Conflicts;

/* Allocates in the current context. */
extern Conflicts *conflicts_find(int nsteps);

/* Those in which several sessions lock, write or meet rows.  No lock in another can conflict. */
extern List *conflicts_contended_tables(void);

/* For the files that each find one family of conflicts: */
extern void conflicts_mark(Conflicts *conflicts, int a, int b, ConflictKind kind);
extern void conflicts_mark_all(Conflicts *conflicts, const Bitmapset *a, const Bitmapset *b,
                               ConflictKind kind);

/* The step, and those that release its locks. */
extern Bitmapset *conflicts_holding_steps(const Conflicts *conflicts, int step);

/* Of the statement's step; all zero if it belongs to none. */
extern const Footprint *conflicts_footprint(const Conflicts *conflicts, const Statement *statement);

/* The step that took the reader's snapshot conflicts with the one that committed the writer. */
extern void conflicts_mark_snapshot(Conflicts *conflicts, const Statement *reader,
                                    const Transaction *writer, ConflictKind kind);

/* A new list of those that the run wrote, kept or not. */
extern List *conflicts_versions_of(const Table *table);

extern void conflicts_on_rows(Conflicts *conflicts);
extern void conflicts_on_row_order(Conflicts *conflicts);
extern void conflicts_on_keys(Conflicts *conflicts);
extern void conflicts_under_ssi(Conflicts *conflicts);

/* So does any insert or delete. */
extern bool version_changes_a_key(const Version *version);

/* Does the scan fix a unique key by equality? */
extern bool scan_is_by_key(const Read *scan);

#endif

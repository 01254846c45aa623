/*
 * result.h
 *    What a search has found.
 */
#ifndef ISOLATE_SEARCH_RESULT_H
#define ISOLATE_SEARCH_RESULT_H

#include "search/violation.h"

/* What it costs to be right: the most that any one run had. */
typedef struct Price
{
    guint waits;     /* steps that waited, or would have had they come sooner */
    guint retries;   /* of transactions */
    guint deadlocks; /* whether retried or not */
    guint abandoned; /* transactions that failed with 40001 or 40P01, and were not retried */
} Price;

/* How far a search has come, and in the end its result.  It owns all that it points to. */
typedef struct Search
{
    const Scenario *scenario; /* borrowed */
    const char *product;
    gboolean reduced;
    gboolean whole_statements;
    gboolean allows_gaps;
    gboolean strict; /* a note fails it */
    guint shard;     /* from 1; 0 if it was not split */
    guint shards;
    double orders; /* of the written steps, were none to wait or be skipped */
    guint points;  /* inside them, at which it has paused */
    guint64 runs;
    guint64 pending; /* branches not yet tried; each holds at least one order */
    double outcomes; /* those that differ only in renaming identical sessions count too */
    Price price;
    GPtrArray *violations; /* Violation, confirmed, as they were found; declared ones too */
    GPtrArray *notes;      /* Violation: a cycle of each kind that was only a note, with its run */
    GPtrArray *limits;     /* why it is not complete, a sentence each; empty if it is */
    GPtrArray *warnings;
} Search;

#endif

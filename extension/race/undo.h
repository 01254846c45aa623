/*
 * The log of old rows, and putting them back.
 *
 * The log is a table, written in the request's own transaction.  So it holds just the
 * writes that were committed, and outlives the client, the backend and a crash.  Each
 * record adds or removes one whole row, and an update is one of each.  Summing them gives
 * what a run changed, in whatever order its transactions committed.
 */
#ifndef ISOLATE_RACE_UNDO_H
#define ISOLATE_RACE_UNDO_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

/* Is told of each write.  Returns the number under which to log it, or 0 not to. */
typedef int32 (*WriteObserver)(Oid table, bool inserts);

/* Takes effect in this backend alone. */
extern void undo_intercept(WriteObserver observer);

/* A slot with the logged row, for the caller to drop.  Fails if the columns have changed. */
extern TupleTableSlot *undo_read_image(Relation table, int32 layout, const bytea *image);

/*
 * Inserts the row that many times, or deletes it if the count is negative, and fires no
 * trigger.  The location, which may be NULL, is where to look first.  Fails if a row is missing.
 * A count of 0 changes nothing, and fails if the row's key is gone while a row refers to it.
 */
extern void undo_change(Relation table, TupleTableSlot *row, ItemPointer location, int64 count);

#endif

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

/* What the log keeps of the message that wrote. */
typedef struct Author
{
    int32 entry; /* negative for a real request */
    uint64 client;
    bool is_stranger; /* see race/client.h for both */
    bool is_worker;   /* then the log's "stranger" is null rather than false */
    uint64 shape;
} Author;

/* Is told of each write.  Returns NULL if it is not to be logged. */
typedef const Author *(*WriteObserver)(Oid table, bool inserts);

/* Takes effect in this backend alone, which calls it once. */
extern void undo_intercept(WriteObserver observer);

/* Opens a table whose rows are to be changed.  Returns NULL if it has been dropped. */
extern Relation undo_open(Oid table);

/* A slot with the logged row, for the caller to drop.  Fails if the columns have changed. */
extern TupleTableSlot *undo_read_image(Relation table, int32 layout, const bytea *image);

/* Adds a record that changes no row, and says that the author drew from the sequence. */
extern void undo_log_draw(const Author *author, Oid sequence);

/*
 * Inserts the row that many times, or deletes it if the count is negative, and fires no
 * trigger.  The location, which may be NULL, is where to look first.  Fails if a row is missing.
 */
extern void undo_change(Relation table, TupleTableSlot *row, ItemPointer location, int64 count);

/* Deletes the row and inserts it again, if it is there. */
extern void undo_move(Relation table, TupleTableSlot *row, ItemPointer location);

/*
 * To be called once all changes are made.  Fails if the row that was inserted at the location
 * lacks its parent; or, with no location, if a row refers to the one that was deleted.
 */
extern void undo_verify(Relation table, TupleTableSlot *row, ItemPointer location);

#endif

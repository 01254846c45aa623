/*
 * Recognising a stale read that the reader made up for.
 *
 * An rw edge is guarded if the reader kept no write that could rest on its stale
 * read.  Its guard is the later read that shows this.  In the extension, the word
 * has no other meaning.
 */
#ifndef ISOLATE_EDGES_GUARD_H
#define ISOLATE_EDGES_GUARD_H

#include "history/history.h"

/* The edge is guarded if either of the first two is set. */
typedef struct Guard
{
    const Read *turned_away; /* from the row; NULL if the guard is a read under a row lock */
    const Read *read_again;  /* NULL if the reader was turned away, and never wrote */
    const Read *ignored;     /* a read under a row lock, which the write then belied */
    const Row *joined;       /* what it read again, if that is not the edge's own row */
} Guard;

/* Call once for each transaction, when it has ended. */
extern void guard_note_ended(Transaction *transaction);

extern Guard guard_of(const Edge *edge);

static inline bool
guard_exists(Guard guard)
{
    return guard.turned_away || guard.read_again;
}

#endif

/*
 * Recognising optimistic locking at work.
 *
 * An rw edge is guarded if the reader learned that its read was stale before it
 * acted on it: a later statement was turned away from the row, and nothing that
 * the reader kept was written in between.
 */
#ifndef ISOLATE_EDGES_GUARD_H
#define ISOLATE_EDGES_GUARD_H

#include "history/history.h"

/* File the refusals of a transaction that has committed. */
extern void guard_note_refusals(const Transaction *transaction);

/* The statement that was turned away, or NULL if the edge is not guarded. */
extern const Statement *guard_of(const Edge *edge);

#endif

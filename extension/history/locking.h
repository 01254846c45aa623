/*
 * Keeping the recording's row locks and deadlocks.  They make no edge.
 */
#ifndef ISOLATE_HISTORY_LOCKING_H
#define ISOLATE_HISTORY_LOCKING_H

#include "history/history.h"

typedef struct RowLock
{
    const RowLockEvent *event;
    const Statement *statement;
    Moment undone; /* when its savepoint rolled back */
} RowLock;

typedef struct Deadlock
{
    const DeadlockEvent *event;
    Transaction *victim;
    Vector open; /* the transactions that were, then */
} Deadlock;

extern void locking_add_row(Statement *statement, const RowLockEvent *event);

/* Did its transaction hold a lock on a version that had been written, while it ran? */
extern bool locking_holds_row(const Statement *statement, const Row *row);

/* Had the statement found the row locked by that moment? */
extern bool locking_waited(const Statement *statement, const Row *row, Moment moment);

extern void locking_add_deadlock(Transaction *victim, const DeadlockEvent *event);
extern void locking_undo(const Transaction *transaction, const UndoEvent *event);

#endif

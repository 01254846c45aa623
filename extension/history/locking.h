/*
 * Keeping the recording's row locks and deadlocks for inspect/.  They make no edge.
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
extern void locking_add_deadlock(Transaction *victim, const DeadlockEvent *event);
extern void locking_undo(const Transaction *transaction, const UndoEvent *event);

#endif

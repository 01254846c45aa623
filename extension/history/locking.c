#include "postgres.h"

#include "history/locking.h"

void
locking_add_row(Statement *statement, const RowLockEvent *event)
{
    RowLock *lock = keep(RowLock);

    *lock = (RowLock){event, statement};
    vector_push(&statement->transaction->row_locks, lock);
}

void
locking_add_deadlock(Transaction *victim, const DeadlockEvent *event)
{
    Deadlock *deadlock = keep(Deadlock);

    deadlock->event = event;
    deadlock->victim = victim;
    vector_foreach(Transaction, transaction, history->open)
        vector_push(&deadlock->open, transaction);
    vector_push(&history->deadlocks, deadlock);
}

void
locking_undo(const Transaction *transaction, const UndoEvent *event)
{
    for (int i = transaction->row_locks.count - 1; i >= 0; i--)
    {
        RowLock *lock = transaction->row_locks.items[i];

        if (lock->event->subtransaction < event->subtransaction)
            break;
        if (!lock->undone)
            lock->undone = event->event.moment;
    }
}

#include "postgres.h"

#include "history/chains.h"
#include "history/locking.h"

void
locking_add_row(Statement *statement, const RowLockEvent *event)
{
    RowLock *lock = keep(RowLock);

    *lock = (RowLock){event, statement};
    vector_push(&statement->transaction->row_locks, lock);

    const Table *table = map_get(&history->tables, event->table, 0);
    const Version *version = table && event->granted ? chains_find(table, event->row) : NULL;

    if (version && !locking_holds_row(statement, version->row))
        *map_slot(&history->row_locks, KEY_OF(statement->transaction), KEY_OF(version->row)) = lock;
}

bool
locking_holds_row(const Statement *statement, const Row *row)
{
    const RowLock *lock = map_get(&history->row_locks, KEY_OF(statement->transaction), KEY_OF(row));

    return lock && lock->event->event.moment <= statement->end &&
           (!lock->undone || lock->undone > statement->end);
}

static bool
is_before(const void *lock, const void *statement)
{
    return ((const RowLock *) lock)->event->event.moment < statement_moment(statement);
}

bool
locking_waited(const Statement *statement, const Row *row, Moment moment)
{
    const Vector *locks = &statement->transaction->row_locks;

    for (int i = vector_count_leading(locks, is_before, statement); i < locks->count; i++)
    {
        const RowLockEvent *event = ((const RowLock *) locks->items[i])->event;
        const Version *version = chains_find(row->table, event->row);

        if (event->event.moment > moment)
            break;
        if (!event->granted && event->table == row->table->shape->event->table && version &&
            version->row == row)
            return true;
    }
    return false;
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

/*
 * The views of locks, deadlocks and plans.  Their columns are listed in the install script.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "api/result.h"
#include "compat.h"
#include "inspect/locks.h"
#include "sieve/survey.h"

SQL_FUNCTION(isolate_locks);
SQL_FUNCTION(isolate_deadlocks);
SQL_FUNCTION(isolate_plans);

static void
put_lock(ResultSet *result, const Lock *lock)
{
    const Transaction *transaction = lock->party->transaction;
    List *blockers = NIL;

    foreach_ptr(const Lock, blocker, lock->blockers)
        blockers = lappend_int(blockers, blocker->id);
    put_number(result, lock->id);
    put_text(result, lock->party->session);

    /* The lock table does not say whether an advisory lock is the session's or the transaction's.
     */
    put_text(result, transaction && lock->mode.kind != KIND_ADVISORY ? transaction->name : NULL);
    put_text(result, kind_names[lock->mode.kind]);
    put_text(result, lock->mode.granularity);
    put_text(result, lock->table_name);
    put_text(result, lock->key);
    put_number(result, lock->row_id);
    put_text(result, lock->target);
    put_text(result, lock->mode.name);
    put_bool(result, lock->granted);
    put_number(result, lock->position);
    put_numbers(result, blockers);
    put_number(result, lock->step);
    put_text(result, lock->mode.sentence);
    put_number(result, lock->party->pid);
    result_end_row(result);
}

Datum
isolate_locks(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_catch_up();

    List *locks = locks_now(PG_GETARG_INT32(0));

    result_begin(&result, fcinfo);
    foreach_ptr(const Lock, lock, locks)
        put_lock(&result, lock);
    return result_end(&result);
}

Datum
isolate_deadlocks(PG_FUNCTION_ARGS)
{
    MemoryContext scene =
        AllocSetContextCreate(CurrentMemoryContext, "isolate deadlock", ALLOCSET_DEFAULT_SIZES);
    ResultSet result;

    survey_catch_up();
    result_begin(&result, fcinfo);
    for (int i = Max(PG_GETARG_INT32(0), 0); i < history->deadlocks.count; i++)
    {
        MemoryContextSwitchTo(scene);

        List *locks = locks_of_deadlock(history->deadlocks.items[i]);

        MemoryContextSwitchTo(result.row);
        foreach_ptr(const Lock, lock, locks)
        {
            put_number(&result, i + 1);
            put_bool(&result, lock->of_victim);
            put_lock(&result, lock);
        }
        MemoryContextReset(scene);
    }
    return result_end(&result);
}

Datum
isolate_plans(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_catch_up();
    result_begin(&result, fcinfo);
    for (int i = Max(PG_GETARG_INT32(0), 0); i < history->statements.count; i++)
    {
        const Statement *statement = history->statements.items[i];

        if (!statement->plan)
            continue;
        put_number(&result, statement->id);
        put_number(&result, statement->step);
        put_bool(&result, statement->parent != NULL);
        put_text(&result, statement->plan);
        result_end_row(&result);
    }
    return result_end(&result);
}

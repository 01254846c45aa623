#include "sql/dialect.h"

static _Thread_local Dialect current;

void
dialect_use(Dialect dialect)
{
    current = dialect;
}

Dialect
dialect_now(void)
{
    return current;
}

DialectHabits
dialect_habits(Dialect dialect)
{
    static const DialectHabits habits[] = {
        [DIALECT_MYSQL] = {.begin_acts = true, .numbers_errors = true}};

    return habits[dialect];
}

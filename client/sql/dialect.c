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

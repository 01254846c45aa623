#include "search/execution.h"

void
execution_set_conflict(Execution *execution, guint a, guint b)
{
    char *cell = &execution->conflicts[a * execution->nsteps + b];

    if (a != b && *cell < CONFLICT_PLAIN)
        *cell = execution->conflicts[b * execution->nsteps + a] = CONFLICT_PLAIN;
}

void
execution_spread_waiter(Execution *execution, guint waiter, const int *started_in, int end)
{
    const char *row = &execution->conflicts[waiter * execution->nsteps];

    for (guint other = 0; other < execution->nsteps; other++)
    {
        int turn = started_in[other];

        if (end == NONE || row[other] == CONFLICT_WAIT)
            execution_set_conflict(execution, waiter, other);
        if (row[other] != CONFLICT_NONE && turn > started_in[waiter] && (end == NONE || turn < end))
            bits_add(&g_array_index(execution->turns, Turn, turn).steps, waiter);
    }
    if (end != NONE)
        bits_add(&g_array_index(execution->turns, Turn, end).steps, waiter);
}

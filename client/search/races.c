#include "search/races.h"

static const Turn *
turn_at(const Execution *execution, guint index)
{
    return &g_array_index(execution->turns, Turn, index);
}

static gboolean
pairs_has(const Pairs *pairs, int a, int b)
{
    return a != NONE && b != NONE && bits_has(&pairs->with[a], b);
}

static void
pairs_add(Pairs *pairs, int a, int b)
{
    if (a == NONE || b == NONE)
        return;
    bits_add(&pairs->with[a], b);
    bits_add(&pairs->with[b], a);
}

void
pairs_add_turns(Pairs *pairs, const Execution *execution, guint a, guint b)
{
    const Turn *first = turn_at(execution, a);
    const Turn *second = turn_at(execution, b);

    bits_foreach(i, &first->steps)
        bits_foreach(j, &second->steps)
            pairs_add(pairs, execution->origins[i], execution->origins[j]);
}

gboolean
pairs_has_turns(const Pairs *pairs, const Execution *execution, guint a, guint b)
{
    bits_foreach(i, &turn_at(execution, a)->steps)
        bits_foreach(j, &turn_at(execution, b)->steps)
            if (pairs_has(pairs, execution->origins[i], execution->origins[j]))
                return TRUE;
    return FALSE;
}

gboolean
pairs_meet(const Pairs *a, const Pairs *b)
{
    for (guint i = 0; i < EXECUTION_MAX_STEPS; i++)
        if (bits_meet(&a->with[i], &b->with[i]))
            return TRUE;
    return FALSE;
}

gboolean
pairs_learn(Pairs *latent, const Execution *execution, Pairs *news)
{
    gboolean any = FALSE;

    for (guint a = 0; a < execution->nsteps; a++)
        for (guint b = 0; b < a; b++)
        {
            int first = execution->origins[a];
            int second = execution->origins[b];

            if (execution->conflicts[a * execution->nsteps + b] != CONFLICT_LATENT ||
                first == NONE || second == NONE || pairs_has(latent, first, second))
                continue;
            pairs_add(latent, first, second);
            pairs_add(news, first, second);
            any = TRUE;
        }
    return any;
}

void
pairs_add_conflicts(Pairs *pairs, const Execution *execution)
{
    for (guint a = 0; a < execution->nsteps; a++)
        for (guint b = 0; b < a; b++)
            if (execution->conflicts[a * execution->nsteps + b] != CONFLICT_NONE)
                pairs_add(pairs, execution->origins[a], execution->origins[b]);
}

gboolean
pairs_add_common(Pairs *pairs, const Pairs *a, const Pairs *b)
{
    gboolean any = FALSE;

    for (int first = 0; first < EXECUTION_MAX_STEPS; first++)
        bits_foreach(second, &a->with[first])
            if (pairs_has(b, first, second) && !pairs_has(pairs, first, second))
            {
                pairs_add(pairs, first, second);
                any = TRUE;
            }
    return any;
}

static char
conflict_between(const Execution *execution, const Turn *a, const Turn *b, const Pairs *latent)
{
    char strongest = CONFLICT_NONE;

    bits_foreach(first, &a->steps)
        bits_foreach(second, &b->steps)
        {
            if (first == second ||
                pairs_has(latent, execution->origins[first], execution->origins[second]))
                return CONFLICT_PLAIN;
            strongest = MAX(strongest, execution->conflicts[first * execution->nsteps + second]);
        }
    return strongest;
}

void
order_compute(Order *order, const Execution *execution, const Pairs *latent)
{
    order->execution = execution;
    order->count = execution->turns->len;
    for (guint j = 0; j < order->count; j++)
    {
        const Turn *later = turn_at(execution, j);

        order->before[j] = order->conflicts[j] = order->waits[j] = (Bits){0};
        for (guint i = 0; i < j; i++)
        {
            const Turn *earlier = turn_at(execution, i);

            if (earlier->session != later->session && !bits_has(&later->after, i))
            {
                char conflict = conflict_between(execution, earlier, later, latent);

                if (conflict == CONFLICT_NONE)
                    continue;
                bits_add(conflict == CONFLICT_WAIT ? &order->waits[j] : &order->conflicts[j], i);
            }
            bits_add(&order->before[j], i);
            bits_join(&order->before[j], &order->before[i]);
        }
    }
}

/*
 * A turn that could only have waited is treated as one that takes a mutex: it
 * races with the turn that took the lock, not with the one that released it.
 */
Bits
order_races(const Order *order, guint turn)
{
    const Execution *execution = order->execution;
    const Turn *later = turn_at(execution, turn);
    Bits hidden = {0};
    Bits races = {0};

    for (guint i = turn; i-- > 0;)
    {
        gboolean conflicts = bits_has(&order->conflicts[turn], i);

        if (conflicts && !bits_has(&hidden, i))
            bits_add(&races, i);
        if (conflicts || bits_has(&later->after, i) ||
            turn_at(execution, i)->session == later->session)
            bits_join(&hidden, &order->before[i]);
    }
    return races;
}

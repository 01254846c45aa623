/*
 * Swapping versions cannot show every dependency: the writes of two transactions may matter to
 * a statement only together.  So a graph without a cycle proves nothing until some serial order
 * has been seen to give the same.  Most of its trials have been made before, and cost nothing.
 */
#include "engine/mysql/graph/serial.h"

#include "containers.h"

/* Units run beyond those of the first order. */
#define MAX_DETOURS 2000

typedef struct Ordering
{
    const History *history;
    int *nodes;
    int count;
    int budget;
} Ordering;

static gboolean
repeat(const History *history, const Action *action, State *state)
{
    g_autoptr(GPtrArray) view = g_ptr_array_copy(state, NULL, NULL);

    for (guint i = 0; action->skipped != NULL && i < action->skipped->len; i++)
        state_set(view, action->skipped->pdata[i], NULL);

    const Effect *effect = shadow_try(history->shadow, &action->trial, view);

    if (!effect->possible || effect->answer != action->effect->answer ||
        effect->order != action->effect->order)
        return FALSE;
    array_foreach(const Written, written, effect->written)
        state_set(state, written->row, written->image);
    return TRUE;
}

static gboolean
run_txn(const History *history, const Txn *txn, State **state)
{
    g_autoptr(GHashTable) saved =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);

    ptr_array_foreach(const Action, action, txn->actions)
    {
        State *earlier = g_hash_table_lookup(saved, action->savepoint);

        if (action->entry->traits->verb == VERB_SAVEPOINT)
            g_hash_table_insert(saved, (Action *) action, g_ptr_array_copy(*state, NULL, NULL));
        else if (earlier != NULL)
        {
            g_ptr_array_unref(*state);
            *state = g_ptr_array_copy(earlier, NULL, NULL);
        }
        else if (action->effect != NULL && !repeat(history, action, *state))
            return FALSE;
    }
    return TRUE;
}

static gboolean
is_final(const History *history, const State *state)
{
    ptr_array_foreach(const Row, row, history->store->rows)
    {
        const Chain *chain = history_chain(history, row);

        if (state_get(state, row) !=
            image_of(row, chain != NULL ? chain_at(chain, NULL, HORIZON_LATEST) : NULL))
            return FALSE;
    }
    return TRUE;
}

/* Moves one node to another place, and keeps the order of the rest. */
static void
move(int *nodes, int from, int to)
{
    int node = nodes[from];

    for (int step = from < to ? 1 : -1; from != to; from += step)
        nodes[from] = nodes[from + step];
    nodes[to] = node;
}

static gboolean
extend(Ordering *ordering, int placed, State *state)
{
    const History *history = ordering->history;

    if (placed == ordering->count)
        return is_final(history, state);
    for (int i = placed; i < ordering->count && ordering->budget-- > 0; i++)
    {
        g_autoptr(GPtrArray) next = g_ptr_array_copy(state, NULL, NULL);
        gboolean fits = TRUE;

        move(ordering->nodes, i, placed);
        ptr_array_foreach(const Txn, txn, history->committed)
            if (txn->head->id == ordering->nodes[placed])
                fits = fits && run_txn(history, txn, &next);
        if (fits && extend(ordering, placed + 1, next))
            return TRUE;
        move(ordering->nodes, placed, i);
    }
    return FALSE;
}

Fit
serial_find_order(const History *history, int *nodes, int count)
{
    Ordering ordering = {history, nodes, count, count + MAX_DETOURS};
    g_autoptr(GPtrArray) initial = g_ptr_array_new();

    return extend(&ordering, 0, initial) ? FIT_FOUND : ordering.budget > 0 ? FIT_NONE : FIT_UNKNOWN;
}

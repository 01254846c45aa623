#include "engine/mysql/graph/history.h"

#include "containers.h"
#include "engine/mysql/graph/lookup.h"

History *
history_new(const Journal *journal, Store *store, Shadow *shadow)
{
    Arena *arena = arena_new();
    History *history = arena_alloc(arena, History);

    *history = (History){arena,
                         journal,
                         store,
                         shadow,
                         .txns = arena_array(arena),
                         .committed = arena_array(arena),
                         .actions = arena_array(arena),
                         .chains = arena_array(arena),
                         .chain_of = arena_array(arena),
                         .edges = arena_array(arena),
                         .dirty_reads = arena_array(arena),
                         .findings = arena_array(arena)};
    return history;
}

void
history_free(History *history)
{
    arena_free(history->arena);
}

void
history_gap(History *history, const Action *action, const char *format, ...)
{
    va_list arguments;

    if (history->gap == NULL)
        history->gap = shadow_gap(history->shadow);
    if (history->gap != NULL)
        return;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    history->gap = arena_printf(history->arena, "step %d (%s) %s", action->entry->step,
                                action->entry->session->name, text);
}

Chain *
history_chain(const History *history, const Row *row)
{
    return row->index < history->chain_of->len ? history->chain_of->pdata[row->index] : NULL;
}

Change *
history_add_change(History *history, Action *action, Row *row, const Image *image)
{
    Arena *arena = history->arena;
    Chain *chain = history_chain(history, row);
    Change *change = arena_alloc(arena, Change);

    if (chain == NULL)
    {
        chain = arena_alloc(arena, Chain);
        *chain = (Chain){row, 0, arena_array(arena), arena_array(arena)};
        g_ptr_array_set_size(history->chain_of, (int) history->store->rows->len);
        history->chain_of->pdata[row->index] = chain;
        g_ptr_array_add(history->chains, chain);
    }
    *change = (Change){row, image, chain_newest(chain), .action = action};
    g_ptr_array_add(chain->changes, change);
    return change;
}

gboolean
change_is_dead(const Change *change)
{
    const Txn *txn = change->action->txn;

    return change->undoer != NULL || (!change->partial && txn->ended != 0 && !txn_committed(txn));
}

gboolean
change_is_touch(const Change *change)
{
    return change->image == image_of(change->row, change->previous);
}

const Change *
chain_at(const Chain *chain, const Txn *txn, int horizon)
{
    for (guint i = chain->changes->len; i-- > 0;)
    {
        const Change *change = chain->changes->pdata[i];
        const Txn *writer = change->action->txn;

        if (change_is_dead(change) || (change->partial && horizon != HORIZON_DIRTY))
            continue;
        if (txn_committed(writer) && !change->partial
                ? writer->commit_position <= horizon
                : (horizon == HORIZON_DIRTY || writer == txn) &&
                      (!change_is_touch(change) || (writer == txn && horizon >= HORIZON_LATEST)))
            return change;
    }
    return NULL;
}

const Change *
chain_newest(const Chain *chain)
{
    for (guint i = chain->changes->len; i-- > 0;)
    {
        const Change *change = chain->changes->pdata[i];

        if (!change->partial && !change_is_dead(change))
            return change;
    }
    return NULL;
}

guint
chain_position(const Chain *chain, const Change *change)
{
    guint count = 0;

    while (change != NULL && count < chain->writes->len &&
           ((const Write *) chain->writes->pdata[count])->first->number <= change->number)
        count++;
    return count;
}

gboolean
action_covers(const Action *action, const Row *row)
{
    const Traits *traits = action->entry->traits;

    return action->effect != NULL && (traits->reach.tables & row->table->bit) &&
           (traits->lookup == NULL || lookup_is_of(traits->lookup, row->table, row->key)) &&
           (action->skipped == NULL || !g_ptr_array_find(action->skipped, row, NULL));
}

const Change *
action_saw(const Action *action, const Row *row)
{
    const Change *change = row->index < action->seen->len ? action->seen->pdata[row->index] : NULL;

    return change != NULL && change->becomes != NULL ? change->becomes : change;
}

static State *
state_with(const Action *action, const Row *row, const Image *image)
{
    State *state = g_ptr_array_copy(action->state, NULL, NULL);

    state_set(state, row, image);
    return state;
}

const Effect *
action_with(const History *history, const Action *action, const Row *row, const Image *image)
{
    g_autoptr(GPtrArray) state = state_with(action, row, image);

    return shadow_try(history->shadow, &action->trial, state);
}

gboolean
action_differs(const Action *action, const State *state, const Effect *effect)
{
    const Effect *real = action->effect;

    if (!effect->possible)
        return FALSE;
    if (effect->answer != real->answer || effect->order != real->order ||
        effect->written->len != real->written->len)
        return TRUE;
    array_foreach(const Written, written, real->written)
    {
        const Written *other = &g_array_index(effect->written, Written, written_index);

        if (other->row != written->row ||
            (other->image != written->image &&
             (action->overwrote_unseen ||
              state_get(state, written->row) == state_get(action->state, written->row))))
            return TRUE;
    }
    return FALSE;
}

gboolean
action_minds(const History *history, const Action *action, const Row *row, const Image *image)
{
    if (image == state_get(action->state, row))
        return FALSE;

    g_autoptr(GPtrArray) state = state_with(action, row, image);

    return action_differs(action, state, shadow_try(history->shadow, &action->trial, state));
}

gboolean
action_minds_column(const History *history, const Action *action, const Image *from,
                    const Image *to, guint column)
{
    return images_differ_at(from, to, column) &&
           (from == NULL || to == NULL ||
            action_minds(history, action, from->row, image_with(from, column, to)));
}

gboolean
change_is_given(const History *history, const Change *change, const Image *older, guint column)
{
    const Image *before = image_of(change->row, change->previous);

    if (change->action->effect == NULL || before == NULL || older == NULL ||
        !images_differ_at(before, older, column))
        return FALSE;

    const Written *written = effect_on(
        action_with(history, change->action, change->row, image_with(before, column, older)),
        change->row);

    return written != NULL && !images_differ_at(written->image, change->image, column);
}

/*
 * A later statement was turned away if it wrote nothing, and would have written had the row
 * still been as the stale read saw it.  It read the row again if its answer would then have
 * been another.
 */
#include "engine/mysql/graph/guard.h"

#include "containers.h"

/* An upsert that sets a key to itself, so as to lock the row, keeps no write. */
static gboolean
keeps_write(const Action *action)
{
    for (guint i = 0; action->effect != NULL && i < action->changes->len; i++)
    {
        const Change *change = action->changes->pdata[i];

        if (!change_is_dead(change) && !(action->entry->traits->inserts && change_is_touch(change)))
            return TRUE;
    }
    return FALSE;
}

static gboolean
changes_another_column(const Change *change, const Image *stale)
{
    const Image *before = image_of(change->row, change->previous);

    for (guint i = 0; i < change->row->table->columns->len; i++)
        if (!images_differ_at(stale, before, i) && images_differ_at(before, change->image, i))
            return TRUE;
    return FALSE;
}

static gboolean
is_belied(const History *history, const Dependency *edge, const Txn *writer, const Image *newer)
{
    const Row *row = edge->write->row;
    const Image *stale = state_get(edge->reader->state, row);

    ptr_array_foreach(const Change, change, history_chain(history, row)->changes)
    {
        if (change->action->txn != writer || change_is_dead(change) || change->image == NULL)
            continue;
        for (guint i = 0; i < row->table->columns->len; i++)
            if (action_minds_column(history, edge->reader, stale, newer, i) &&
                change_is_given(history, change, stale, i) &&
                (images_differ_at(newer, change->image, i)
                     ? !images_differ_at(stale, change->image, i) ||
                           !images_differ_at(edge->write->last->image, change->image, i)
                     : !changes_another_column(change, stale)))
                return TRUE;
    }
    return FALSE;
}

/* It must tell of each column by which the first read was stale, and not of some other. */
static gboolean
reads_again(const History *history, const Dependency *edge, const Action *action)
{
    const Row *row = edge->write->row;
    const Image *stale = state_get(edge->reader->state, row);
    const Image *newer = state_get(action->state, row);

    if (action->entry->error != 0 || !action_minds(history, action, row, stale))
        return FALSE;
    for (guint i = 0; stale != NULL && newer != NULL && i < row->table->columns->len; i++)
        if (action_minds_column(history, edge->reader, stale, newer, i) &&
            !action_minds_column(history, action, newer, stale, i))
            return FALSE;
    return TRUE;
}

static gboolean
is_turned_away(const History *history, const Dependency *edge, const Action *action)
{
    const Row *row = edge->write->row;
    const Effect *unhindered =
        action_with(history, action, row, state_get(edge->reader->state, row));

    return unhindered->possible && unhindered->written->len > 0 &&
           action_minds(history, action, row, state_get(edge->reader->state, row)) &&
           (action->entry->traits->inserts ||
            (action->entry->error == 0 && effect_on(action->effect, row) == NULL));
}

void
guard_find(const History *history, Dependency *edge)
{
    const Row *row = edge->write->row;
    const Action *first_kept = NULL;
    const Action *under_lock = NULL;
    GuardFacts facts = {0};

    for (guint i = edge->reader->entry->index; i < history->actions->len; i++)
    {
        const Action *action = history->actions->pdata[i];

        if (action->txn == NULL || action->txn->head != edge->from->head)
            continue;
        if (keeps_write(action))
        {
            first_kept = action;
            break;
        }

        const Change *seen = action_covers(action, row) ? action_saw(action, row) : NULL;

        if (seen == NULL || seen->number < edge->write->last->number || action == edge->reader)
            continue;
        if (action->entry->traits->reach.writes)
        {
            if (edge->turned_away == NULL && is_turned_away(history, edge, action))
                edge->turned_away = action;
        }
        else if (reads_again(history, edge, action))
        {
            edge->read_again = action;
            facts.read_after_that = edge->turned_away != NULL;
            under_lock = action->locks ? action : under_lock;
        }
    }
    facts.turned_away = edge->turned_away != NULL;
    facts.kept_write = first_kept != NULL;
    facts.belied = under_lock != NULL && first_kept != NULL &&
                   is_belied(history, edge, first_kept->txn, state_get(under_lock->state, row));
    facts.read_under_lock = under_lock != NULL && !facts.belied;
    edge->guard = guard_kind(facts);
    edge->arc.guarded = guard_holds(edge->guard);
    if (edge->guard != GUARD_RETRIED)
        edge->read_again = under_lock;
}

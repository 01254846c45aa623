/*
 * A write matters to a statement if the statement comes out differently on the other side of
 * it.  So each version of a row is put in the place of the one that the statement saw, outwards
 * in both directions, up to the first that matters.  Writes may matter only together, as two
 * deletes do to count(*) > 0, so those of each transaction are then swapped at once.  What even
 * that misses is left to serial.c.
 */
#include "engine/mysql/graph/edges.h"

#include "containers.h"
#include "engine/mysql/graph/guard.h"

typedef struct Reader
{
    History *history;
    const Action *action;
    gboolean provisional_too;
    gboolean counts;  /* its edges to committed transactions are not provisional */
    GPtrArray *edges; /* its own */
} Reader;

const Action *
edge_from_action(const Dependency *edge)
{
    return edge->arc.kind == EDGE_RW
               ? edge->reader
               : (edge->arc.kind == EDGE_WR ? edge->write : edge->earlier)->last->action;
}

const Action *
edge_to_action(const Dependency *edge)
{
    return edge->arc.kind == EDGE_WR ? edge->reader : edge->write->first->action;
}

static Dependency *
add_edge(History *history, Dependency edge)
{
    Dependency *kept = arena_alloc(history->arena, Dependency);

    *kept = edge;
    g_ptr_array_add(history->edges, kept);
    kept->id = (int) history->edges->len;
    kept->arc.from = edge.from->head->id;
    kept->arc.to = edge.to->head->id;
    kept->arc.row = history_chain(history, edge.write->row)->id;
    kept->arc.certain = true;
    return kept;
}

/* It is a predicate edge unless the statement would have missed the row. */
static void
add_read_edge(const Reader *reader, EdgeKind kind, const Write *write, gboolean missed)
{
    const Action *action = reader->action;
    Dependency edge = {.arc = {.kind = kind, .predicate = !missed},
                       .from = kind == EDGE_RW ? action->txn : write->txn,
                       .to = kind == EDGE_RW ? write->txn : action->txn,
                       .write = write,
                       .reader = action,
                       .provisional = !reader->counts || !txn_committed(write->txn)};

    if (!edge.provisional || reader->provisional_too)
        g_ptr_array_add(reader->edges, add_edge(reader->history, edge));
}

static gboolean
minds(const Reader *reader, const Row *row, const Image *image)
{
    return action_minds(reader->history, reader->action, row, image);
}

static void
add_dirty_read(const Reader *reader, Code code, const Change *change)
{
    Suspect *suspect = arena_alloc(reader->history->arena, Suspect);

    *suspect = (Suspect){code, .reader = reader->action, .change = change};
    g_ptr_array_add(reader->history->dirty_reads, suspect);
}

static const Change *
kept_beneath(const Change *change)
{
    while (change != NULL && change_is_dead(change))
        change = change->previous;
    return change;
}

static void
look_back(const Reader *reader, const Chain *chain, const Change *seen)
{
    for (guint i = chain_position(chain, seen); i-- > 0;)
    {
        const Write *write = chain->writes->pdata[i];

        if (write->txn == reader->action->txn)
            return;
        if ((txn_committed(write->txn) || write->txn == seen->action->txn) &&
            minds(reader, chain->row, write_before(write)))
        {
            add_read_edge(reader, EDGE_WR, write, minds(reader, write->row, NULL));
            return;
        }
    }
}

/* From the reader's own write on, ww edges put it before every writer of the row. */
static void
look_ahead(const Reader *reader, const Chain *chain, guint position)
{
    for (guint i = position; i < chain->writes->len; i++)
    {
        const Write *write = chain->writes->pdata[i];
        gboolean committed = txn_committed(write->txn);

        if (write->txn == reader->action->txn)
            return;
        if ((!committed &&
             (!reader->provisional_too ||
              (write->txn->ended != 0 && write->txn->ended < reader->action->sent))) ||
            !minds(reader, chain->row, write->last->image))
            continue;
        add_read_edge(reader, EDGE_RW, write, minds(reader, write->row, NULL));
        if (committed)
            return;
    }
}

static gboolean
sees_others(const Reader *reader, const Row *row)
{
    const Change *seen =
        action_covers(reader->action, row) ? action_saw(reader->action, row) : NULL;

    return action_covers(reader->action, row) &&
           (seen == NULL || seen->partial || seen->action->txn != reader->action->txn);
}

static void
swap_versions(const Reader *reader, const Chain *chain)
{
    const Row *row = chain->row;
    const Change *seen = action_saw(reader->action, row);
    guint position = chain_position(chain, seen);
    const Write *write = position > 0 ? chain->writes->pdata[position - 1] : NULL;

    if (seen != NULL && change_is_dead(seen) &&
        minds(reader, row, image_of(row, kept_beneath(seen))))
    {
        add_dirty_read(reader, CODE_G1A, seen);
        if (write != NULL && write->txn == seen->action->txn)
            add_read_edge(reader, EDGE_WR, write, minds(reader, write->row, NULL));
        return;
    }

    /* It came in between two of a transaction's writes to the row, and minds the later. */
    if (seen != NULL && write != NULL && write->txn == seen->action->txn &&
        write->last->number > seen->number && minds(reader, row, write->last->image))
    {
        if (!minds(reader, row, write_before(write)))
            position--;
        else if (txn_committed(write->txn))
            add_dirty_read(reader, CODE_G1B, seen);
    }
    if (seen != NULL)
        look_back(reader, chain, seen);
    look_ahead(reader, chain, position);
}

static gboolean
has_edge(const Reader *reader, EdgeKind kind, const Txn *txn, const Row *row)
{
    ptr_array_foreach(const Dependency, edge, reader->edges)
        if (edge->arc.kind == kind && txn_committed(edge->write->txn) &&
            (edge->write->txn == txn || edge->write->row == row))
            return TRUE;
    return FALSE;
}

/* The transaction's write on that side of what the reader saw, with none of its own between. */
static const Write *
write_beside(const Reader *reader, const Chain *chain, EdgeKind kind, const Txn *txn)
{
    int position = (int) chain_position(chain, action_saw(reader->action, chain->row));
    int step = kind == EDGE_RW ? 1 : -1;

    for (int i = kind == EDGE_RW ? position : position - 1; i >= 0 && i < (int) chain->writes->len;
         i += step)
    {
        const Write *write = chain->writes->pdata[i];

        if (write->txn == txn || write->txn == reader->action->txn)
            return write->txn == txn ? write : NULL;
    }
    return NULL;
}

/* Would the reader have minded so many of the writes, and perhaps the next one's row gone too? */
static gboolean
minds_together(const Reader *reader, EdgeKind kind, const GPtrArray *writes, guint count,
               gboolean next_gone)
{
    const Action *action = reader->action;
    g_autoptr(GPtrArray) state = g_ptr_array_copy(action->state, NULL, NULL);

    for (guint i = 0; i < count + next_gone; i++)
    {
        const Write *write = writes->pdata[i];

        state_set(state, write->row,
                  i == count        ? NULL
                  : kind == EDGE_RW ? write->last->image
                                    : write_before(write));
    }
    return action_differs(action, state,
                          shadow_try(reader->history->shadow, &action->trial, state));
}

/* The edge is put on the write that tips the balance. */
static void
swap_transaction(const Reader *reader, EdgeKind kind, const Txn *txn)
{
    g_autoptr(GPtrArray) writes = g_ptr_array_new();

    ptr_array_foreach(const Chain, chain, reader->history->chains)
    {
        const Row *row = chain->row;
        const Write *write = sees_others(reader, row) && !has_edge(reader, kind, txn, row)
                                 ? write_beside(reader, chain, kind, txn)
                                 : NULL;
        const Change *seen = write != NULL ? action_saw(reader->action, row) : NULL;

        if (write != NULL && (seen == NULL || !change_is_dead(seen)))
            g_ptr_array_add(writes, (Write *) write);
    }

    guint too_few = 0;
    guint enough = writes->len;

    if (enough == 0 || !minds_together(reader, kind, writes, enough, FALSE))
        return;
    while (enough - too_few > 1)
    {
        guint middle = (too_few + enough) / 2;

        *(minds_together(reader, kind, writes, middle, FALSE) ? &enough : &too_few) = middle;
    }
    add_read_edge(reader, kind, writes->pdata[too_few],
                  minds_together(reader, kind, writes, too_few, TRUE));
}

/* A statement that failed on what it found belongs to its unit, though its transaction aborted. */
static gboolean
counts(const History *history, const Action *action)
{
    ptr_array_foreach(const Txn, txn, history->committed)
        if (txn == action->txn || (txn->head == action->txn->head && action->entry->error != 0))
            return TRUE;
    return FALSE;
}

static void
add_reads(History *history, const Action *action, gboolean provisional_too)
{
    g_autoptr(GPtrArray) edges = g_ptr_array_new();
    Reader reader = {history, action, provisional_too, counts(history, action), edges};
    guint swapped = 0;

    if (!reader.counts && !provisional_too)
        return;
    ptr_array_foreach(const Chain, chain, history->chains)
        if (sees_others(&reader, chain->row) && swapped++ < MAX_ROWS_SWAPPED)
            swap_versions(&reader, chain);
    ptr_array_foreach(const Txn, txn, history->committed)
        for (EdgeKind kind = EDGE_WR; kind <= EDGE_RW; kind++)
            if (swapped > 1 && txn->wrote && txn != action->txn)
                swap_transaction(&reader, kind, txn);
    ptr_array_foreach(Dependency, edge, edges)
        if (edge->arc.kind == EDGE_RW && !edge->provisional)
            guard_find(history, edge);
}

static void
add_overwrites(History *history, const Chain *chain, gboolean provisional_too)
{
    const Write *earlier = NULL;

    ptr_array_foreach(const Write, write, chain->writes)
    {
        gboolean committed = txn_committed(write->txn);

        if (earlier != NULL && (committed || provisional_too))
            add_edge(history, (Dependency){.arc.kind = EDGE_WW,
                                           .from = earlier->txn,
                                           .to = write->txn,
                                           .write = write,
                                           .earlier = earlier,
                                           .provisional = !committed});
        earlier = committed ? write : earlier;
    }
}

void
edges_find(History *history, gboolean provisional_too)
{
    ptr_array_foreach(const Chain, chain, history->chains)
        add_overwrites(history, chain, provisional_too);
    ptr_array_foreach(const Action, action, history->actions)
        if (action->effect != NULL)
            add_reads(history, action, provisional_too);
}

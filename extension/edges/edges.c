/*
 * A transaction is taken up when it ends, since only then is it known which of
 * its writes it kept.  Its reads are set against the writes so far, and then
 * stand, waiting for later ones; its writes are set against the standing reads.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "history/chains.h"
#include "edges/edges.h"
#include "edges/probe.h"
#include "edges/reads.h"
#include "history/shape.h"
#include "edges/sight.h"
#include "history/tentative.h"

/* To keep, sort and search one costs about as much as so many comparisons. */
#define EFFORT_OF_EDGE 3

static bool tentative;

bool
edge_is_provisional(const Edge *edge)
{
    const Read *read = edge->read;

    if (!is_committed(edge->write->transaction))
        return true;
    if (!read)
        return !is_committed(edge->from);

    const Transaction *reader = read->statement->transaction;

    if (is_committed(reader))
        return was_cancelled(read->statement);
    return !reader->unit || !reader->unit->has_commit || !read_outlives_abort(read);
}

const Version *
write_telling_version(const Write *write, const Read *read)
{
    if (!read || !image_exists(write_after(write)))
        return write->last;
    for (const Version *version = write->last; version != write->first; version = version->previous)
        if (images_differ_in(&version->before, &version->after, read->probe->used) ||
            images_differ_in(&version->before, &version->after, read->probe->predicate.columns))
            return version;
    return write->first;
}

Statement *
edge_from_statement(const Edge *edge)
{
    if (edge->arc.kind == EDGE_RW)
        return edge->read->statement;
    return write_telling_version(edge->read ? edge->write : edge->earlier, edge->read)->statement;
}

Statement *
edge_to_statement(const Edge *edge)
{
    if (edge->arc.kind == EDGE_WR)
        return edge->read->statement;
    return (edge->read ? write_telling_version(edge->write, edge->read) : edge->write->first)
        ->statement;
}

Statement *
edge_later_statement(const Edge *edge)
{
    Statement *from = edge_from_statement(edge);
    Statement *to = edge_to_statement(edge);

    return from->end > to->end ? from : to;
}

static void
add_edge(Edge edge)
{
    if (edge.from == edge.to)
        return;

    Edge *kept = palloc(sizeof(Edge));

    history->effort += EFFORT_OF_EDGE;
    Assert((edge.arc.kind == EDGE_WW) == (edge.read == NULL) && edge.write->first);
    *kept = edge;
    kept->arc.row = edge.write->row->identity;
    vector_push(&history->edges, kept);
}

static bool
ran_to_its_end(const Read *scan)
{
    return scan->rows && (scan->rows->exhausted || scan->rows->bound_size > 0);
}

/*
 * Add the edge between a scan and a write.  If the scan returned the version
 * next to the write, then that version matched, whatever was widened.
 */
static void
add_scan_edge(Edge edge, Effect effect, const Sight *sight)
{
    const Read *scan = edge.read;
    const Row *row = effect.write->row;
    bool is_rw = edge.arc.kind == EDGE_RW;
    Truth *near = is_rw ? &effect.before : &effect.after;
    bool listed = scan_listed(scan, chains_version_at(row, sight->snapshot_position));
    bool unlisted = !scan->rows || scan->rows->unlisted || was_cancelled(scan->statement);
    bool discardable = !scan->rows || scan->rows->discardable;

    /* The rows that a TRUNCATE removed are known only by the scan's having returned some. */
    if (row == scan->table->untouched && is_rw)
    {
        if (scan->returned == 0 && !(unlisted && scan->event->method != SCAN_INDEX_ONLY))
            return;
        listed = scan->returned > 0;
    }
    if (listed && *near == TRUTH_MAYBE && !sight->sighting && scan->rows && !scan->rows->sorted)
        *near = TRUTH_YES;
    edge.arc.predicate = *near == TRUTH_NO || !(listed || unlisted);
    edge.arc.certain = effect_matters(&effect) == TRUTH_YES &&
                       (sight->sighting || (!discardable && (listed || ran_to_its_end(scan))));

    /* To a query over all partitions, a row that moves between them neither comes nor goes. */
    if (scan->event->is_inherited && (effect.write->first->moved || effect.write->last->moved))
        edge.arc.certain = false;
    add_edge(edge);
}

static void
add_read_edge(EdgeKind kind, const Read *read, const Effect *effect, const Sight *sight)
{
    Transaction *reader = read->statement->transaction;
    Transaction *writer = effect->write->transaction;
    Edge edge = {.arc = {.kind = kind},
                 .from = kind == EDGE_RW ? reader : writer,
                 .to = kind == EDGE_RW ? writer : reader,
                 .write = effect->write,
                 .read = read};

    if (read->kind == READ_SCAN)
    {
        add_scan_edge(edge, *effect, sight);
        return;
    }
    edge.arc.predicate = (kind == EDGE_RW ? effect->before : effect->after) == TRUTH_NO;
    edge.arc.certain = effect_matters(effect) == TRUTH_YES && read->kind != READ_BENEATH_OWN &&
                       !(read->met && read->met->widened);
    add_edge(edge);
}

static bool
is_covered(const void *effect, const void *position)
{
    return ((const Effect *) effect)->write->position <= *(const int *) position;
}

/* From the reader's own write on, ww edges order it before every writer of the row. */
static bool
is_past_sight(const Write *write, const Sight *sight)
{
    return write->position > sight->position &&
           !(sight->own && sight->own->position < write->position);
}

static void
add_provisional_edges(const Read *read, const Watch *watch, const Sight *sight, const Effect *next)
{
    for (int i = watch->provisional.count - 1; i >= 0; i--)
    {
        const Effect *effect = watch->provisional.items[i];
        const Write *write = effect->write;

        history_spend();
        if (write->transaction->end < statement_moment(read->statement))
            break;
        if (is_past_sight(write, sight) && (!next || write->position <= next->write->position))
            add_read_edge(EDGE_RW, read, effect, sight);
    }
}

static void
on_read(Read *read, bool standing)
{
    if (history_is_spent())
        return;
    vector_foreach(const Watch, watch, read->probe->watches)
    {
        Sight sight = sight_of(read, watch->row);

        history_spend();
        if (sight.skipped || sight.saw_own)
            continue;

        int seen = vector_count_leading(&watch->committed, is_covered, &sight.position);
        const Effect *last = seen > 0 ? watch->committed.items[seen - 1] : NULL;
        const Effect *next = seen < watch->committed.count ? watch->committed.items[seen] : NULL;

        /* A key that was found free was not taken by the last write. */
        if (last && read->kind != READ_STEERING &&
            !(read->kind == READ_KEY_CHECK && last->before == TRUTH_NO))
            add_read_edge(EDGE_WR, read, last, &sight);
        if (!standing)
            continue;
        if (next && is_past_sight(next->write, &sight))
            add_read_edge(EDGE_RW, read, next, &sight);
        add_provisional_edges(read, watch, &sight, next);
    }
    if (standing)
        tentative_push(&read->probe->reads, read, tentative);
}

static void
on_effect(Watch *watch, const Effect *effect)
{
    const Vector *reads = &watch->probe->reads;
    const Effect *previous = vector_last(&watch->committed);
    const Write *write = effect->write;
    Moment began = write->transaction->event->event.moment;

    for (int i = reads->count - 1; i >= watch->settled; i--)
    {
        const Read *read = reads->items[i];
        const Transaction *reader = read->statement->transaction;
        bool ended_before = reader->end != 0 && reader->end < began;

        history_spend();

        /* A provisional edge says something only of transactions that overlap. */
        if (ended_before && !is_committed(write->transaction))
            break;
        if (reader == write->transaction ||
            (ended_before && !is_committed(reader) && !(reader->unit && read_outlives_abort(read))))
            continue;

        Sight sight = sight_of(read, watch->row);

        if (!sight.skipped && !sight.saw_own && is_past_sight(write, &sight) &&
            !(previous && previous->write->position > sight.position &&
              previous->write->position < write->position))
            add_read_edge(EDGE_RW, read, effect, &sight);
    }
}

static void
derive_from_writes(Transaction *transaction)
{
    vector_foreach(Write, write, transaction->writes)
    {
        CHECK_FOR_INTERRUPTS();
        if (!write->first)
            continue;

        const Version *replaced = write->first->previous;
        Row *row = write->row;

        if (replaced && replaced->write && replaced->write->first)
            add_edge((Edge){.arc = {.kind = EDGE_WW, .certain = true},
                            .from = replaced->write->transaction,
                            .to = transaction,
                            .write = write,
                            .earlier = replaced->write});
        probe_publish(write, on_effect);
        if (!is_committed(transaction))
        {
            tentative_push(&row->provisional_writes, write, tentative);
            continue;
        }
        vector_push(&row->writes, write);
        write->position = row->writes.count;
        if (!row->table->any_key_freed)
            row->table->any_key_freed =
                image_exists(write_before(write)) &&
                images_differ_in_key(write_before(write), write_after(write));
    }
}

static Moment
edge_moment(const Edge *edge)
{
    Moment written = version_moment(edge->write->first);

    return edge->read ? Max(written, statement_moment(edge->read->statement)) : written;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * Edges that compare equal say the same.  Their order decides which of several
 * overlapping cycles are reported, so it must be the same in a window as in the
 * whole: it goes by moments before row numbers, which depend on where one begins.
 */
static int
compare_edges(const Edge *a, const Edge *b)
{
    int order = COMPARE(edge_moment(a), edge_moment(b));

    if (order == 0)
        order = COMPARE(a->arc.kind, b->arc.kind);
    if (order == 0)
        order = COMPARE(version_moment(a->write->first), version_moment(b->write->first));
    if (order == 0)
        order = COMPARE(a->write->row->id, b->write->row->id);
    if (order == 0)
        order = COMPARE(a->write->transaction->id, b->write->transaction->id);
    if (order == 0 && a->read)
        order = COMPARE(a->read->statement->id, b->read->statement->id);
    return order;
}

static int
compare_edges_best_first(const void *a, const void *b)
{
    const Edge *left = *(Edge *const *) a;
    const Edge *right = *(Edge *const *) b;
    int order = compare_edges(left, right);

    CHECK_FOR_INTERRUPTS();
    if (order == 0)
        order = COMPARE(right->arc.certain, left->arc.certain);
    if (order == 0)
        order = COMPARE(left->arc.predicate, right->arc.predicate);
    if (order == 0 && left->read)
        order = COMPARE(left->read->kind, right->read->kind);
    if (order == 0 && left->read)
        order = COMPARE(left->read->moment, right->read->moment);
    return order;
}

/* Put the newest edges in the order that they arose, drop repeats, and number them. */
static void
tidy_edges(int first)
{
    Vector *edges = &history->edges;
    int count = first;

    if (edges->count - first > 1)
        qsort(edges->items + first, edges->count - first, sizeof(void *), compare_edges_best_first);
    for (int i = first; i < edges->count; i++)
    {
        Edge *edge = edges->items[i];

        if (count > first && compare_edges(edges->items[count - 1], edge) == 0)
            pfree(edge);
        else
        {
            edges->items[count++] = edge;
            edge->id = count;
        }
    }
    edges->count = count;
}

void
edges_derive_ended(Transaction *transaction)
{
    int first = history->edges.count;

    tentative = false;
    chains_settle(transaction);
    reads_visit(transaction, on_read);
    derive_from_writes(transaction);
    tidy_edges(first);
}

void
edges_derive_open(void)
{
    int first = history->edges.count;

    tentative = true;
    vector_foreach(Transaction, transaction, history->open)
        chains_settle(transaction);
    vector_foreach(Transaction, transaction, history->open)
        reads_visit(transaction, on_read);
    vector_foreach(Transaction, transaction, history->open)
        derive_from_writes(transaction);
    tidy_edges(first);
}

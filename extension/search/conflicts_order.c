/*
 * Conflicts over the order in which rows lie in a table, which is that of their writes.
 *
 * A scan is taken to feel that order unless it is known not to: its rows must only go
 * to the client in no stated order, or into a count or an exact sum.
 */
#include "postgres.h"

#include "compat.h"
#include "edges/probe.h"
#include "history/shape.h"
#include "search/borrowed.h"
#include "search/conflicts.h"

/* Past this many versions in a table, they are not set against each scan's predicate. */
#define MAX_VERSIONS_MATCHED 256

/* These are the same whichever row a function is called for first. */
#define ORDERLESS_EFFECTS (EFFECT_START_TIME | EFFECT_IMPATIENT | EFFECT_IDENTITY)

/* What was written to one table. */
typedef struct Written
{
    List *versions;
    bool is_in_order;  /* each lies after those before it, so it moves no other */
    Bitmapset *marked; /* the steps that have been given a conflict with every version */
} Written;

static int
compare_moments(const ListCell *a, const ListCell *b)
{
    Moment first = version_moment(lfirst(a));
    Moment second = version_moment(lfirst(b));

    return (first > second) - (first < second);
}

static Written *
written_to(Map *tables, const Table *table)
{
    void **slot = map_slot(tables, KEY_OF(table), 0);

    if (*slot)
        return *slot;

    Written *written = *slot = palloc0(sizeof(Written));
    ItemPointerData last = {0};

    written->versions = conflicts_versions_of(table);
    list_sort(written->versions, compare_moments);
    written->is_in_order = list_length(written->versions) <= MAX_VERSIONS_MATCHED;
    foreach_ptr(const Version, version, written->versions)
    {
        ItemPointerData tid = version->id.tid;

        if (!image_exists(&version->after) || !ItemPointerIsValid(&tid))
            continue;
        if (ItemPointerIsValid(&last) &&
            (ItemPointerGetBlockNumber(&tid) != ItemPointerGetBlockNumber(&last) ||
             ItemPointerCompare(&tid, &last) <= 0))
            written->is_in_order = false;
        last = tid;
    }
    return written;
}

static bool
feels_row_order(const Read *scan, bool acts_on_rows)
{
    if (scan_is_by_key(scan))
        return false;
    if (!scan->rows || !scan->rows->exhausted)
        return true;
    if (!scan->rows->unlisted && scan->returned < 2)
        return false;
    return acts_on_rows || scan->event->order_matters || scan->event->locking != LOCKING_NONE ||
           scan->rows->discardable || scan->statement->parent || scan->event->is_keyed;
}

/*
 * An index can serve an ORDER BY, and leave no sign of it in the scan.  A sort counts even with
 * one row, since a LIMIT waives the conflicts with unseen rows that would have sorted after it.
 */
static bool
may_be_sorted(const Read *scan)
{
    return (scan->rows && scan->rows->sorted) ||
           (scan->event->method != SCAN_SEQUENTIAL && scan->event->method != SCAN_BITMAP &&
            scan->returned >= 2);
}

/* The unique key in whose order the rows are taken, or NULL. */
static const Key *
ordering_key(const Read *scan, bool acts_on_rows)
{
    const Predicate *predicate = &scan->probe->predicate;
    Bitmapset *sort_keys = NULL;

    /* Beneath a sort, functions are called in the order of the scan. */
    if (scan->rows && scan->rows->sorted && !acts_on_rows)
        for (int i = predicate->nconjuncts; i < predicate->nterms; i++)
            sort_keys = bms_add_member(sort_keys, predicate->terms[i].column);
    vector_foreach(const Key, key, scan->shape->keys)
        if (!key->index->exclusion && !key->index->deferrable &&
            ((key->index->index == scan->event->index && scan->event->method != SCAN_BITMAP) ||
             (key->plain && bms_is_subset(key->columns, sort_keys))))
            return key;
    return NULL;
}

/* Could the scan meet the row, and meet it sooner or later for where it lies? */
static bool
is_placed_by_chance(const Read *scan, const Key *key, const Image *image)
{
    Predicate unbounded = scan->probe->predicate;
    Predicate rivals = {0};

    unbounded.nterms = unbounded.nconjuncts;
    if (predicate_matches(&unbounded, image) == TRUTH_NO)
        return false;

    /* Rows with a null in a unique key tie, and an index keeps those in the table's order. */
    return !key || !predicate_for_key(&rivals, key, image) || rivals.widened;
}

/* Does the scan take rows of several sessions in the order of their values? */
static bool
takes_in_key_order(const Read *scan, const Written *written, Borrowed *borrowed)
{
    Predicate unbounded = scan->probe->predicate;
    const Version *first = NULL;
    const Version *previous = NULL;
    bool two_rows = false;
    bool two_sessions = false;

    if (scan->event->method == SCAN_SEQUENTIAL && !scan->event->is_keyed)
        return false;
    unbounded.nterms = unbounded.nconjuncts;
    foreach_ptr(const Version, version, written->versions)
    {
        if (list_length(written->versions) <= MAX_VERSIONS_MATCHED &&
            predicate_matches(&unbounded, &version->after) == TRUTH_NO)
            continue;
        first = first ? first : version;
        two_rows |= version->row != first->row;
        two_sessions |= version->write->transaction->session != first->write->transaction->session;
        if (previous && !two_sessions)
            borrowed_compare(borrowed, scan, previous, version);
        previous = image_exists(&version->after) ? version : previous;
        if (two_rows && two_sessions)
            return true;
    }
    return false;
}

/*
 * A search puts rows in the order of their writes.  A busy server need not: two backends that
 * extend a table at once get a page each, and VACUUM leaves holes.
 */
static bool
takes_as_placed(const Read *scan, const Key *key, const Written *written, bool acts_on_rows)
{
    const Session *first = NULL;

    /* Under a write, the plan tells whether the order matters. */
    bool acts_on_each = acts_on_rows && !scan->statement->event->modifies;

    if (key ||
        !(acts_on_each || (scan->event->order_matters && !(scan->rows && scan->rows->sorted))))
        return false;
    foreach_ptr(const Version, version, written->versions)
    {
        const Transaction *writer = version->write->transaction;

        if (image_exists(&version->before) || !is_placed_by_chance(scan, NULL, &version->after))
            continue;
        first = first ? first : writer->session;
        if (writer->session != first)
            return true;
    }
    return false;
}

static void
mark_scan(Conflicts *conflicts, const Read *scan, Written *written, Borrowed *borrowed,
          bool acts_on_rows)
{
    const Key *key = ordering_key(scan, acts_on_rows);
    bool is_large = list_length(written->versions) > MAX_VERSIONS_MATCHED;
    int reader = 2 * scan->statement->step + (scan->statement->parent != NULL);
    Bitmapset *steps = NULL;

    /* A cascade has a scan for each row that it writes. */
    if (is_large && bms_is_member(reader, written->marked))
        return;
    written->marked = bms_add_member(written->marked, reader);
    conflicts->felt_key_order |= takes_in_key_order(scan, written, borrowed);
    if (takes_as_placed(scan, key, written, acts_on_rows))
        conflicts->felt_places = bms_add_member(conflicts->felt_places, scan->statement->step);
    foreach_ptr(const Version, version, written->versions)
    {
        if (!is_large && (key || written->is_in_order) &&
            !is_placed_by_chance(scan, key, &version->before) &&
            !is_placed_by_chance(scan, key, &version->after))
            continue;
        steps = bms_add_member(steps, version->statement->step);
        if (is_committed(version->write->transaction))
            conflicts_mark_snapshot(conflicts, scan->statement, version->write->transaction,
                                    CONFLICT_PLAIN);
    }
    conflicts_mark_all(conflicts, steps, steps, CONFLICT_LATENT);
}

void
conflicts_on_row_order(Conflicts *conflicts)
{
    Map tables = {0};
    Map callers = {0};
    Borrowed borrowed = {0};

    vector_foreach(Statement, statement, history->statements)
        if (statement->parent)
            *map_slot(&callers, KEY_OF(statement->parent), 0) = statement;
    vector_foreach(const Statement, statement, history->statements)
    {
        /* It may do something for each row, or have failed at the first of several. */
        bool acts_on_rows =
            statement->sqlstate != 0 || map_get(&callers, KEY_OF(statement), 0) ||
            (conflicts_footprint(conflicts, statement)->effects & ~ORDERLESS_EFFECTS);

        vector_foreach(const Read, scan, statement->reads)
            if (feels_row_order(scan, acts_on_rows))
                mark_scan(conflicts, scan, written_to(&tables, scan->table), &borrowed,
                          acts_on_rows);
            else if (!conflicts->met_key_order && may_be_sorted(scan))
                conflicts->met_key_order =
                    takes_in_key_order(scan, written_to(&tables, scan->table), &borrowed);
    }
    map_free(&tables);
    map_free(&callers);
    map_free(&borrowed.values);
    map_free(&borrowed.sources);
    conflicts->borrowed = borrowed.places;
}

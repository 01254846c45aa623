/*
 * A refusal is a statement that may have been turned away from a row.  A batch job
 * has as many of them as stale reads, so they are filed by what they aimed at.
 */
#include "postgres.h"

#include "history/chains.h"
#include "edges/guard.h"
#include "edges/lookup.h"
#include "edges/sight.h"

/* The reader's transaction, and those that follow it in its unit. */
typedef struct Sequel
{
    Transaction *const *transactions;
    int count;
} Sequel;

/* The scan of an UPDATE or DELETE that changed no row. */
static bool
is_empty_handed(const Read *scan)
{
    return scan->event->is_target && !scan->statement->wrote && scan->statement->sqlstate == 0;
}

static bool
turned_insert_away(const Sighting *sighting)
{
    return sighting->met && (sighting->met->does_nothing || failed_on_key(sighting->statement));
}

static void
add_refusal(Statement *statement, const void *probe_or_row)
{
    vector_push(
        map_vector(&history->refusals, KEY_OF(statement->transaction), KEY_OF(probe_or_row)),
        statement);
    statement->transaction->has_refusal = true;
}

void
guard_note_refusals(const Transaction *transaction)
{
    vector_foreach(Statement, statement, transaction->statements)
    {
        vector_foreach(const Read, scan, statement->reads)
            if (is_empty_handed(scan))
                add_refusal(statement, scan->probe);
        vector_foreach(const Sighting, sighting, statement->sightings)
            if (turned_insert_away(sighting))
                add_refusal(statement, sighting->row);
    }
}

/* These two give the transaction's first kept write after that moment, or NULL. */
static const Version *
first_kept_anywhere(const Transaction *transaction, Moment after)
{
    const Vector *versions = &transaction->versions;

    for (int i = versions_up_to(versions, after); i < versions->count; i++)
        if (!((const Version *) versions->items[i])->undone)
            return versions->items[i];
    return NULL;
}

static const Version *
first_kept_on(const Transaction *transaction, Moment after, const Row *row)
{
    const Write *write = chains_own_write(transaction, row);
    const Version *first = NULL;

    for (const Version *version = write ? write->latest : NULL;
         version && version_moment(version) > after; version = version->earlier_own)
        if (!version->undone)
            first = version;
    return first;
}

/* The first write after that moment that the unit kept, on the row or on any. */
static Moment
first_kept_write(Sequel unit, Moment after, const Row *row)
{
    for (int i = 0; i < unit.count; i++)
    {
        const Transaction *transaction = unit.transactions[i];

        if (!is_committed(transaction))
            continue;

        const Version *version =
            row ? first_kept_on(transaction, after, row) : first_kept_anywhere(transaction, after);

        if (version)
            return version_moment(version);
    }
    return PG_UINT64_MAX;
}

static bool
sees_write(const Read *scan, const Write *write, Sight *sight)
{
    if (scan->table != write->row->table)
        return false;
    *sight = sight_of(scan, write->row);
    return !sight->skipped && sight->position >= write->position;
}

static bool
matches_at(const Read *scan, const Row *row, int position)
{
    const Version *version = chains_version_at(row, position);

    return version && predicate_matches(&scan->probe->predicate, &version->after) != TRUTH_NO;
}

/* Backwards, since that is usually the last thing before the write. */
static bool
selects_again(Sequel unit, const Write *write, Moment after, Moment before)
{
    for (int i = 0; i < unit.count; i++)
        for (int at = statements_up_to(&unit.transactions[i]->statements, before); at > 0; at--)
        {
            const Statement *statement = unit.transactions[i]->statements.items[at - 1];

            CHECK_FOR_INTERRUPTS();
            if (statement_moment(statement) <= after)
                break;
            vector_foreach(const Read, scan, statement->reads)
            {
                Sight sight;

                if (!scan->event->is_target && scan->probe && sees_write(scan, write, &sight) &&
                    matches_at(scan, write->row, sight.position))
                    return true;
            }
        }
    return false;
}

static bool
insert_met_row(const Statement *statement, const Write *write)
{
    for (const Sighting *sighting =
             map_get(&history->sightings, KEY_OF(statement), KEY_OF(write->row));
         sighting; sighting = sighting->next)
        if (turned_insert_away(sighting) && sighting->position >= write->position)
            return true;
    return false;
}

/* Did an UPDATE or DELETE aim at the stale version, and did the unit take the hint? */
static bool
update_missed_row(Sequel unit, const Statement *statement, const Edge *edge)
{
    const Write *write = edge->write;
    int stale = sight_of(edge->read, write->row).position;

    vector_foreach(const Read, scan, statement->reads)
    {
        Sight sight;

        if (!is_empty_handed(scan) || !sees_write(scan, write, &sight) ||
            !matches_at(scan, write->row, stale))
            continue;

        Moment written = first_kept_write(unit, statement->end, write->row);

        return written == PG_UINT64_MAX || selects_again(unit, write, statement->end, written);
    }
    return false;
}

static bool
is_within(const Statement *statement, const Statement *outer)
{
    while (statement && statement != outer)
        statement = statement->parent;
    return statement != NULL;
}

static Sequel
unit_from(const Edge *edge)
{
    if (!edge->from->unit)
        return (Sequel){&edge->from, 1};

    const Vector *transactions = &edge->from->unit->transactions;

    return (Sequel){(Transaction **) transactions->items + edge->from->index,
                    transactions->count - edge->from->index};
}

/* For an edge's guard among one transaction's refusals. */
typedef struct Search
{
    const Edge *edge;
    Sequel unit;
    const Transaction *transaction;
    Moment until; /* the unit's first kept write since the stale read, or the guard so far */
    const Statement *guard;
} Search;

static void
try_refusals(Search *search, const void *probe_or_row)
{
    const Edge *edge = search->edge;
    const Statement *stale = edge->read->statement;
    const Vector *refusals =
        map_get(&history->refusals, KEY_OF(search->transaction), KEY_OF(probe_or_row));
    Moment since = stale->transaction == search->transaction ? statement_moment(stale) : 0;

    for (int i = refusals ? statements_up_to(refusals, since) : 0; refusals && i < refusals->count;
         i++)
    {
        const Statement *statement = refusals->items[i];

        CHECK_FOR_INTERRUPTS();
        if (statement_moment(statement) > search->until)
            return;
        if (!is_within(statement, stale) && (insert_met_row(statement, edge->write) ||
                                             update_missed_row(search->unit, statement, edge)))
        {
            search->guard = statement;
            search->until = statement_moment(statement);
        }
    }
}

static void
try_probe(Probe *probe, void *search)
{
    try_refusals(search, probe);
}

static const Statement *
guard_in(const Transaction *transaction, Sequel unit, const Edge *edge)
{
    const Row *row = edge->write->row;
    const Version *stale = chains_version_at(row, sight_of(edge->read, row).position);
    Search search = {edge, unit, transaction,
                     first_kept_write(unit, statement_moment(edge->read->statement), NULL)};

    try_refusals(&search, row);
    if (stale)
        lookup_visit_probes(row->table, &stale->after, try_probe, &search);
    return search.guard;
}

const Statement *
guard_of(const Edge *edge)
{
    if (edge->arc.kind != EDGE_RW)
        return NULL;

    Sequel unit = unit_from(edge);

    for (int i = 0; i < unit.count; i++)
    {
        const Transaction *transaction = unit.transactions[i];
        const Statement *guard =
            transaction->has_refusal ? guard_in(transaction, unit, edge) : NULL;

        if (guard || (i > 0 && is_committed(transaction) && transaction->kept_writes > 0))
            return guard;
    }
    return NULL;
}

/*
 * The graph is right only if it has every read, and scans are not all of them.  A
 * statement also reads whatever decides whether it fails: the keys that it checks, and
 * the columns of its own row that a constraint or trigger looks at.  While a write is
 * kept, ww edges and the key's lock order those reads.  Once it fails or is rolled back
 * they do not, though the client has learned the outcome, so they are spelled out here.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "history/chains.h"
#include "edges/probe.h"
#include "edges/reads.h"
#include "history/shape.h"
#include "edges/sight.h"

static Read *
new_read(ReadKind kind, Statement *statement, Probe *probe, Moment moment)
{
    Read *read = palloc(sizeof(Read));

    *read = (Read){kind, statement, probe->table, moment, probe};
    return read;
}

static Read *
new_row_read(ReadKind kind, Statement *statement, Probe *probe, Moment moment, int position)
{
    Read *read = new_read(kind, statement, probe, moment);

    Assert(probe->row);
    read->position = position;
    return read;
}

/* A recheck does not go back over the joins and sorts that the older version steered. */
static void
visit_steering(Read *scan, ReadHandler handler)
{
    const char *cursor = EVENT_TAIL(scan->event);

    bms_free(tail_take_columns(&cursor));

    Bitmapset *steering = tail_take_columns(&cursor);

    if (!steering)
        return;
    vector_foreach(Sighting, sighting, scan->statement->sightings)
    {
        CHECK_FOR_INTERRUPTS();
        if (sighting->row->table != scan->table)
            continue;

        Sight sight = sight_of(scan, sighting->row);

        if (sight.sighting == sighting && !sight.skipped)
            handler(new_row_read(READ_STEERING, scan->statement,
                                 probe_for_row(sighting->row, steering, true), scan->moment,
                                 sight.snapshot_position),
                    true);
    }
    bms_free(steering);
}

static void
visit_statement(Statement *statement, ReadHandler handler)
{
    vector_foreach(Read, scan, statement->reads)
    {
        CHECK_FOR_INTERRUPTS();
        scan->probe = probe_for_scan(scan);
        scan_sort_listed(scan);
        handler(scan, true);
        if (statement->sightings.count > 0 && scan->event->locker >= 0)
            visit_steering(scan, handler);
    }
    vector_foreach(Sighting, sighting, statement->sightings)
    {
        if (!sighting->met)
            continue;

        const char *cursor = EVENT_TAIL(sighting->met);
        Bitmapset *used = tail_take_columns(&cursor);
        Read *read = new_row_read(READ_MET, statement, probe_for_row(sighting->row, used, false),
                                  sighting->met->event.moment, sighting->position);

        read->met = sighting->met;
        handler(read, true);
        bms_free(used);
    }
}

/*
 * A scan that saw an update of its own, since rolled back, judged the row by
 * values that are in no committed version.  If the update left the predicate's
 * columns alone, that makes no difference.  If not, the row may have matched.
 */
static void
visit_beneath(const Version *undone, ReadHandler handler)
{
    const Vector *statements = &undone->write->transaction->statements;

    if (undone->event->operation != OPERATION_UPDATE)
        return;
    for (int i = undone->statement->index + 1; i < statements->count; i++)
    {
        Statement *statement = statements->items[i];

        CHECK_FOR_INTERRUPTS();
        if (statement_moment(statement) > undone->undone)
            break;
        vector_foreach(const Read, scan, statement->reads)
        {
            const Probe *probe = scan->probe;

            if (scan->table != undone->row->table || !statement_sees_own(statement, undone) ||
                !images_differ_in(&undone->before, &undone->after, probe->predicate.columns))
                continue;

            Bitmapset *columns = bms_union(probe->used, probe->predicate.columns);

            handler(new_row_read(READ_BENEATH_OWN, statement,
                                 probe_for_row(undone->row, columns, false), scan->moment,
                                 sight_of(scan, undone->row).position),
                    true);
            bms_free(columns);
        }
    }
}

/*
 * A statement that failed once it had written a row may have failed over the columns
 * that it carried over: the rest of a key, or any that an AFTER trigger or a foreign
 * key was shown.  Those that it was given say nothing of the row.
 */
static void
visit_carried_over(const Version *version, ReadHandler handler)
{
    Statement *statement = version->statement;
    bool on_keys =
        failed_on_key(statement) ||
        (!image_exists(&version->after) && statement->sqlstate == ERRCODE_FOREIGN_KEY_VIOLATION);
    Bitmapset *columns = NULL;

    if (!version->before.tuple || !(on_keys || statement->failed_after_writes))
        return;
    if (!on_keys)
        columns = bms_add_range(NULL, 1, version->before.shape->columns->natts);
    vector_foreach(const Key, key, version->before.shape->keys)
        if (!image_exists(&version->after) ||
            images_differ_in(&version->before, &version->after, key->columns))
            columns = bms_add_members(columns, key->columns);
    for (int column = 0; (column = bms_next_member(columns, column)) > 0;)
        if (version_is_given(version, column))
            columns = bms_del_member(columns, column);
    if (!bms_is_empty(columns))
        handler(new_row_read(READ_BENEATH_OWN, statement,
                             probe_for_row(version->row, columns, false), version_moment(version),
                             chains_position_of(version->previous)),
                true);
    bms_free(columns);
}

/*
 * A check waits for whoever is writing the key, so it is over only by the next
 * top-level statement.  A deferrable one may be put off until the commit.
 */
static Moment
end_of_check(const Version *version, const Key *key, Moment next_statement)
{
    Moment end = version->undone ? version->undone : version->write->transaction->end;

    if (end == 0)
        end = PG_UINT64_MAX;
    return key->index->deferrable ? end : Min(end, next_statement);
}

/*
 * A write that takes a key has read that no other row holds it.  While the
 * transaction keeps the key, nobody else can take it, so only the past matters.
 */
static void
visit_key_checks(const Version *version, Moment next_statement, ReadHandler handler)
{
    const Write *write = version->write;
    Table *table = version->row->table;

    if (!image_exists(&version->after) || failed_on_key(version->statement))
        return;
    vector_foreach(const Key, key, version->after.shape->keys)
    {
        if (image_exists(&version->before) &&
            !images_differ_in(&version->before, &version->after, key->columns))
            continue;

        bool kept = !version->undone && image_exists(write_after(write)) &&
                    (version == write->last ||
                     !images_differ_in(&version->after, write_after(write), key->columns));
        Predicate predicate = {0};

        if (kept && !table->any_key_freed)
            continue;

        MemoryContext caller = MemoryContextSwitchTo(history_memory);
        bool can_clash = predicate_for_key(&predicate, key, &version->after);

        MemoryContextSwitchTo(caller);
        if (can_clash)
            handler(new_read(READ_KEY_CHECK, version->statement,
                             probe_for_predicate(table, &predicate, !kept),
                             end_of_check(version, key, next_statement)),
                    !kept);
    }
}

void
reads_visit(const Transaction *transaction, ReadHandler handler)
{
    const Vector *statements = &transaction->statements;
    int next = 0;

    vector_foreach(Statement, statement, *statements)
        visit_statement(statement, handler);
    vector_foreach(const Version, version, transaction->versions)
    {
        CHECK_FOR_INTERRUPTS();
        while (next < statements->count &&
               (((Statement *) statements->items[next])->parent ||
                statement_moment(statements->items[next]) < version_moment(version)))
            next++;
        if (version->undone)
            visit_beneath(version, handler);
        if (failed_on_data(version->statement))
            visit_carried_over(version, handler);
        visit_key_checks(version,
                         next < statements->count ? statement_moment(statements->items[next])
                                                  : PG_UINT64_MAX,
                         handler);
    }
}

/*
 * Events name versions, and this links them into rows.  A write names the version
 * that it replaces; if no recorded write made that one, it is taken to be from before
 * the recording, and begins a new row.  Should its xmin say otherwise, that is a gap.
 *
 * A row's versions stay in the order that they were made, rolled back or not.  Only
 * when a transaction is settled does it show which it kept, and at what position.
 */
#include "postgres.h"

#include "access/transam.h"

#include "history/chains.h"
#include "history/shape.h"
#include "log/recording.h"

uint64
version_tid_key(VersionId id)
{
    return (uint64) ItemPointerGetBlockNumberNoCheck(&id.tid) << 16 | id.tid.ip_posid;
}

Version *
chains_find(const Table *table, VersionId id)
{
    return map_get(&table->versions, version_tid_key(id), id.xmin);
}

void
chains_check_unknown(Table *table, VersionId id)
{
    if (history->is_window || id.frozen || !TransactionIdIsNormal(id.xmin) ||
        TransactionIdPrecedes(id.xmin, recording->baseline.next_xid) || table->has_unseen_write)
        return;
    table->has_unseen_write = true;
    vector_push(&history->gaps,
                MemoryContextStrdup(history_memory,
                                    psprintf("a write to table %s was not seen", table->name)));
}

void
chains_rewrite(const RewriteEvent *event)
{
    Table *table = map_get(&history->tables, event->table, 0);

    if (!table)
    {
        *map_slot(&history->rewritten, event->table, 0) = history;
        return;
    }
    map_free(&table->versions);
    table->has_unseen_write = true;
}

static Row *
new_row(Table *table)
{
    Row *row = keep(Row);

    row->table = table;
    return row;
}

static Version *
new_initial_version(Table *table)
{
    Version *version = keep(Version);

    version->row = new_row(table);
    vector_push(&version->row->versions, version);
    return version;
}

static Version *
find_or_assume(Table *table, VersionId id)
{
    Version *version = chains_find(table, id);

    if (version)
        return version;
    chains_check_unknown(table, id);
    version = *map_slot(&table->versions, version_tid_key(id), id.xmin) =
        new_initial_version(table);
    version->id = id;
    return version;
}

static Write *
write_of(Transaction *transaction, Row *row)
{
    void **slot = map_slot(&history->writes, KEY_OF(transaction), KEY_OF(row));

    if (!*slot)
    {
        *slot = keep(Write);
        *(Write *) *slot = (Write){transaction, row};
        vector_push(&transaction->writes, *slot);
    }
    return *slot;
}

static Version *
add_version(Statement *statement, const WriteEvent *event, Row *row, Version *previous)
{
    const Version *newest = vector_last(&row->versions);
    Version *version = keep(Version);
    Write *write = write_of(statement->transaction, row);

    if (row->id == 0)
    {
        vector_push(&history->rows, row);
        vector_push(&row->table->rows, row);
        row->id = row->identity = history->rows.count;
    }
    *version = (Version){.row = row,
                         .previous = previous,
                         .id = event->new,
                         .number = newest ? newest->number + 1 : 1,
                         .event = event,
                         .statement = statement,
                         .write = write,
                         .earlier_own = write->latest};
    Assert(!write->latest || version_moment(write->latest) <= version_moment(version));
    write->latest = version;
    vector_push(&statement->transaction->versions, version);
    if (!event->attempted)
        vector_push(&row->versions, version);
    statement->wrote = true;
    return version;
}

static bool
is_kept(const Version *version)
{
    return !version->undone &&
           !(version->write && version->write->transaction->outcome == OUTCOME_ABORTED);
}

/* The table is locked against all others, so the newest kept version is the current one. */
static void
truncate_row(Statement *statement, const WriteEvent *event, Row *row)
{
    for (int i = row->versions.count - 1; i >= 0; i--)
    {
        Version *current = row->versions.items[i];

        if (!is_kept(current))
            continue;
        if (image_exists(&current->after))
            add_version(statement, event, row, current)->before = current->after;
        return;
    }
}

static void
add_truncation(Statement *statement, Table *table, const WriteEvent *event)
{
    vector_foreach(Row, row, table->rows)
        truncate_row(statement, event, row);
    if (!table->untouched)
    {
        Version *unknown = new_initial_version(table);

        unknown->after.shape = table->shape;
        table->untouched = unknown->row;
        truncate_row(statement, event, unknown->row);
    }
}

/* A move between partitions is a delete, and then an insert by the same statement. */
static void
follow_move(Version *inserted)
{
    Statement *statement = inserted->statement;

    if (statement->moving)
    {
        inserted->row->identity = statement->moving->row->identity;
        inserted->moved = true;
        statement->moving = NULL;
    }
}

void
chains_add_write(Statement *statement, Table *table, const WriteEvent *event)
{
    const char *cursor = EVENT_TAIL(event);

    if (TransactionIdIsValid(event->top_xid))
        statement->transaction->xid = event->top_xid;
    if (event->operation == OPERATION_TRUNCATE)
    {
        add_truncation(statement, table, event);
        return;
    }

    Version *old = event->operation == OPERATION_INSERT ? NULL : find_or_assume(table, event->old);
    Version *version = add_version(statement, event, old ? old->row : new_row(table), old);

    if (old)
    {
        version->before = image_take(&cursor, table->shape, event->before_size);
        if (!old->event && !image_exists(&old->after))
            old->after = version->before;
    }
    else
        follow_move(version);
    if (event->moves)
    {
        statement->moving = version;
        version->moved = true;
    }
    if (event->operation == OPERATION_DELETE)
        return;
    version->after = image_take(&cursor, table->shape, event->after_size);
    if (event->attempted)
        version->row->attempted = &version->after;
    else
        *map_slot(&table->versions, version_tid_key(event->new), event->new.xmin) = version;
}

int
chains_position_of(const Version *version)
{
    while (version && version->write && !is_committed(version->write->transaction))
        version = version->previous;
    return version && version->write ? version->write->position : 0;
}

void
chains_add_sighting(Statement *statement, Table *table, const SightingEvent *event)
{
    if (!TransactionIdIsValid(event->found.xmin))
        return;

    Row *row = find_or_assume(table, event->found)->row;
    const Version *seen = chains_find(table, event->seen);
    void **slot = map_slot(&history->sightings, KEY_OF(statement), KEY_OF(row));
    Sighting *sighting = *slot;

    /* A statement that goes round again, as an upsert does after a wait, forgets its last look. */
    while (sighting && sighting->locker != event->locker)
        sighting = sighting->next;
    if (!sighting)
    {
        sighting = keep(Sighting);
        *sighting =
            (Sighting){.statement = statement, .row = row, .locker = event->locker, .next = *slot};
        *slot = sighting;
        vector_push(&statement->sightings, sighting);
    }
    if (event->kind == SIGHTING_MET)
        sighting->met = event;
    else
        sighting->passed = event;
    sighting->position = seen ? chains_position_of(seen) : row->writes.count;
}

void
chains_undo(Transaction *transaction, const UndoEvent *event)
{
    /* Those made before the savepoint all have lower numbers, and come first. */
    for (int i = transaction->versions.count - 1; i >= 0; i--)
    {
        Version *version = transaction->versions.items[i];

        if (version->event->subtransaction < event->subtransaction)
            break;
        if (!version->undone)
            version->undone = event->event.moment;
    }
}

void
chains_settle(Transaction *transaction)
{
    transaction->kept_writes = 0;
    vector_foreach(Write, write, transaction->writes)
    {
        write->first = write->last = NULL;
        for (Version *version = write->latest; version; version = version->earlier_own)
            if (!version->undone)
            {
                write->first = version;
                if (!write->last)
                    write->last = version;
            }
        if (!write->first)
            continue;
        write->position = chains_position_of(write->first->previous) + 1;
        transaction->kept_writes++;
    }
}

const Write *
chains_own_write(const Transaction *transaction, const Row *row)
{
    const Write *write = transaction->kept_writes > 0
                             ? map_get(&history->writes, KEY_OF(transaction), KEY_OF(row))
                             : NULL;

    return write && write->first ? write : NULL;
}

const Version *
chains_version_at(const Row *row, int position)
{
    Assert(position >= 0 && position <= row->writes.count);
    if (position > 0)
        return ((const Write *) row->writes.items[position - 1])->last;

    const Version *first = row->versions.count > 0 ? row->versions.items[0] : NULL;

    return first && !first->event ? first : NULL;
}

bool
version_is_given(const Version *version, int column)
{
    const WriteEvent *event = version->event;

    if (event->operation != OPERATION_UPDATE)
        return false;

    const char *cursor =
        EVENT_TAIL(event) + MAXALIGN(event->before_size) + MAXALIGN(event->after_size);
    Bitmapset *given = tail_take_columns(&cursor);
    bool is_given = bms_is_member(column, given);

    bms_free(given);
    return is_given;
}

Sequel
chains_sequel(const Statement *statement)
{
    const Unit *unit = statement->transaction->unit;

    if (!unit)
        return (Sequel){&statement->transaction, 1};

    Transaction **members = (Transaction **) unit->transactions.items;
    int first = statement->transaction->index;

    Assert(members[first] == statement->transaction);
    while (first > 0 && members[first - 1]->end > statement_moment(statement))
        first--;
    return (Sequel){members + first, unit->transactions.count - first};
}

static bool
statement_is_by(const void *statement, const void *moment)
{
    return statement_moment(statement) <= *(const Moment *) moment;
}

int
statements_up_to(const Vector *statements, Moment moment)
{
    return vector_count_leading(statements, statement_is_by, &moment);
}

static bool
version_is_by(const void *version, const void *moment)
{
    return version_moment(version) <= *(const Moment *) moment;
}

int
versions_up_to(const Vector *versions, Moment moment)
{
    return vector_count_leading(versions, version_is_by, &moment);
}

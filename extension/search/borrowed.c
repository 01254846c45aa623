/*
 * A session draws its own values in one order, whatever the others do.  But it can copy theirs
 * into its rows, and an index then orders those rows by who drew first.
 *
 * A value passes between sessions only through a table.  So it is taken to be borrowed if
 * another session wrote it to a row, and that write mattered to one of this session's scans.
 * Small numbers are often equal by chance, so the client is told which column held the value.
 * It knows whether a drawn one can get there.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_index.h"
#include "catalog/pg_type.h"
#include "utils/syscache.h"

#include "common/protocol.h"
#include "compat.h"
#include "edges/probe.h"
#include "history/shape.h"
#include "search/borrowed.h"
#include "search/flow.h"

typedef struct Source
{
    Oid table;
    int column;
    bool is_named;
} Source;

/* Returns false unless the column holds what a sequence or the clock could have given. */
static bool
drawable_value(const Image *image, int column, int64 *value)
{
    if (!image_has_column(image, (AttrNumber) column, InvalidOid))
        return false;

    Oid type = TupleDescAttr(image->shape->columns, column - 1)->atttypid;
    bool isnull;
    Datum datum = image_value(image, (AttrNumber) column, &isnull);

    if (type == INT8OID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
        *value = DatumGetInt64(datum);
    else if (type == INT4OID || type == INT2OID)
        *value = type == INT4OID ? DatumGetInt32(datum) : DatumGetInt16(datum);
    else
        return false;
    return !isnull;
}

static Source *
source_of(Borrowed *borrowed, Oid table, int column)
{
    Source **source = (Source **) map_slot(&borrowed->sources, table, column);

    if (!*source)
        *(*source = palloc(sizeof(Source))) = (Source){table, column};
    return *source;
}

static void
add_value(Borrowed *borrowed, const Session *reader, int64 value, Source *source)
{
    List **sources = (List **) map_slot(&borrowed->values, KEY_OF(reader), (uint64) value);

    *sources = list_append_unique_ptr(*sources, source);
}

static void
add_values(Borrowed *borrowed, const Session *reader, const Write *write)
{
    const Image *after = write_after(write);
    int64 value;

    if (write->transaction->session == reader || !image_exists(after))
        return;
    for (int i = 1; i <= after->shape->columns->natts; i++)
        if (drawable_value(after, i, &value) &&
            (!image_exists(write_before(write)) ||
             images_differ_at(write_before(write), after, (AttrNumber) i)))
            add_value(borrowed, reader, value, source_of(borrowed, after->shape->event->table, i));
}

static void
add_session(Borrowed *borrowed, Session *reader)
{
    if (list_member_ptr(borrowed->sessions, reader))
        return;
    borrowed->sessions = lappend(borrowed->sessions, reader);
    vector_foreach(const Statement, statement, history->statements)
    {
        if (statement->transaction->session != reader)
            continue;
        vector_foreach(const Read, scan, statement->reads)
            vector_foreach(const Watch, watch, scan->probe->watches)
                vector_foreach(const Effect, effect, watch->committed)
                    add_values(borrowed, reader, effect->write);

        /* An upsert reads the row that it meets. */
        vector_foreach(const Sighting, sighting, statement->sightings)
            vector_foreach(const Write, write, sighting->row->writes)
                add_values(borrowed, reader, write);
    }
}

/* A sort or a join may go by any column, and so may an index on an expression. */
static bool
may_order_by(const Read *scan, int column)
{
    HeapTuple tuple = scan->event->is_keyed
                          ? NULL
                          : SearchSysCache1(INDEXRELID, ObjectIdGetDatum(scan->event->index));
    bool may = false;

    if (!tuple)
        return true;

    const FormData_pg_index *index = (Form_pg_index) GETSTRUCT(tuple);

    for (int i = 0; i < index->indnkeyatts; i++)
        may |= index->indkey.values[i] == column || index->indkey.values[i] == InvalidAttrNumber;
    ReleaseSysCache(tuple);
    return may;
}

static void
name_sources(Borrowed *borrowed, const Read *scan, const Session *writer, int column, int64 value)
{
    const List *sources = map_get(&borrowed->values, KEY_OF(writer), (uint64) value);

    foreach_ptr(Source, source, sources)
        if (!source->is_named && may_order_by(scan, column))
        {
            source->is_named = true;
            borrowed->places = lappend(
                borrowed->places,
                psprintf("%s.%d", flow_place_of(PLACE_COLUMN, source->table), source->column));
        }
}

void
borrowed_compare(Borrowed *borrowed, const Read *scan, const Version *a, const Version *b)
{
    Session *writer = a->write->transaction->session;
    int64 first;
    int64 second;

    if (!image_exists(&a->after) || !image_exists(&b->after))
        return;
    add_session(borrowed, writer);
    for (int i = 1; i <= a->after.shape->columns->natts; i++)
        if (drawable_value(&a->after, i, &first) && drawable_value(&b->after, i, &second) &&
            first != second)
        {
            name_sources(borrowed, scan, writer, i, first);
            name_sources(borrowed, scan, writer, i, second);
        }
}

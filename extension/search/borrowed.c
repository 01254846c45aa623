/*
 * A session draws its own values in one order, whatever the others do.  But it can copy theirs
 * into its rows, and an index then orders those rows by who drew first.
 *
 * A value passes between sessions only through a table.  So it is taken to be borrowed if
 * another session wrote it to a row, and that write mattered to one of this session's scans.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_index.h"
#include "catalog/pg_type.h"
#include "utils/syscache.h"

#include "edges/probe.h"
#include "history/shape.h"
#include "search/borrowed.h"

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
            *map_slot(&borrowed->values, KEY_OF(reader), (uint64) value) = borrowed;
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

bool
borrowed_orders(Borrowed *borrowed, const Read *scan, const Version *a, const Version *b)
{
    Session *writer = a->write->transaction->session;
    int64 first;
    int64 second;

    if (!image_exists(&a->after) || !image_exists(&b->after))
        return false;
    add_session(borrowed, writer);
    for (int i = 1; i <= a->after.shape->columns->natts; i++)
        if (drawable_value(&a->after, i, &first) && drawable_value(&b->after, i, &second) &&
            first != second &&
            (map_get(&borrowed->values, KEY_OF(writer), (uint64) first) ||
             map_get(&borrowed->values, KEY_OF(writer), (uint64) second)) &&
            may_order_by(scan, i))
            return true;
    return false;
}

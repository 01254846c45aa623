#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"

#include "history/shape.h"
#include "compat.h"

static TupleDesc
take_columns(const char **cursor, int count)
{
    TupleDesc columns = CreateTemplateTupleDesc(count);

    for (int i = 0; i < count; i++)
    {
        Form_pg_attribute column = TupleDescAttr(columns, i);

        memcpy(column, tail_take(cursor, ATTRIBUTE_FIXED_PART_SIZE), ATTRIBUTE_FIXED_PART_SIZE);
        column->atthasmissing = column->attnotnull = false;
        column->attisdropped = !column_is_stored(column);
        column->attgenerated = '\0';
        populate_compact_attribute(columns, i);
    }
    return columns;
}

static Key *
take_key(const char **cursor, const IndexEntry *index)
{
    List *parts = stringToNode(tail_take_string(cursor));
    Key *key = keep(Key);
    ListCell *cell;

    *key = (Key){index, linitial(parts), lsecond(parts), lthird(parts), lfourth(parts)};
    key->plain = !key->predicate && !index->exclusion;
    foreach(cell, key->expressions)
        key->plain &= IsA(lfirst(cell), Var);
    foreach_ptr(Var, var, pull_var_clause((Node *) list_make2(key->expressions, key->predicate), 0))
        key->columns = bms_add_member(key->columns, Max(var->varattno, 0));
    return key;
}

static bool
says_the_same(const TableEvent *a, const TableEvent *b)
{
    return a->event.size == b->event.size && a->ncolumns == b->ncolumns &&
           memcmp(EVENT_TAIL(a), EVENT_TAIL(b), a->event.size - MAXALIGN(sizeof(*a))) == 0;
}

Shape *
shape_ingest(const TableEvent *event)
{
    void **slot = map_slot(&history->tables, event->table, 0);
    Table *table = *slot ? *slot : keep(Table);
    const char *cursor = EVENT_TAIL(event);

    *slot = table;
    if (table->shape && says_the_same(table->shape->event, event))
        return table->shape;

    Shape *shape = table->shape = keep(Shape);

    table->name = tail_take_string(&cursor);
    table->root_name = tail_take_string(&cursor);
    if (!*table->root_name)
        table->root_name = table->name;
    table->has_unseen_write |= map_get(&history->rewritten, event->table, 0) != NULL;
    shape->event = event;
    shape->columns = take_columns(&cursor, event->ncolumns);
    shape->slot = MakeSingleTupleTableSlot(shape->columns, &TTSOpsVirtual);
    for (int i = 0; i < event->nindexes; i++)
    {
        const IndexEntry *index = tail_take(&cursor, sizeof(IndexEntry));

        vector_push(&shape->indexes, unconstify(IndexEntry *, index));
        if (!index->checks_key)
            continue;

        Key *key = take_key(&cursor, index);

        vector_push(&shape->keys, key);
        if (index->primary || (key->plain && !shape->identity))
            shape->identity = key;
    }
    return shape;
}

const IndexEntry *
shape_index(const Shape *shape, Oid index)
{
    vector_foreach(const IndexEntry, entry, shape->indexes)
        if (entry->index == index)
            return entry;
    return NULL;
}

bool
shape_is_unique_on(const Shape *shape, const Bitmapset *columns)
{
    vector_foreach(const Key, key, shape->keys)
        if (key->plain && bms_is_subset(key->columns, columns))
            return true;
    return false;
}

bool
image_has_column(const Image *image, AttrNumber column, Oid type)
{
    if (!image->tuple || column < 1 || column > image->shape->columns->natts)
        return false;

    Form_pg_attribute attribute = TupleDescAttr(image->shape->columns, column - 1);

    return !attribute->attisdropped && (!OidIsValid(type) || attribute->atttypid == type);
}

Datum
image_value(const Image *image, AttrNumber column, bool *isnull)
{
    HeapTupleData tuple = {.t_len = image->size, .t_data = image->tuple};

    return heap_getattr(&tuple, column, image->shape->columns, isnull);
}

TupleTableSlot *
image_slot(const Image *image)
{
    HeapTupleData tuple = {.t_len = image->size, .t_data = image->tuple};
    TupleTableSlot *slot = ExecClearTuple(image->shape->slot);

    heap_deform_tuple(&tuple, image->shape->columns, slot->tts_values, slot->tts_isnull);
    return ExecStoreVirtualTuple(slot);
}

bool
images_differ_at(const Image *a, const Image *b, AttrNumber column)
{
    if (column == ANY_COLUMN || !a->tuple || !b->tuple)
        return true;

    bool in_a = image_has_column(a, column, InvalidOid);
    bool in_b = image_has_column(b, column, InvalidOid);

    /* A column that was added or dropped between the two may have been written too. */
    if (!in_a || !in_b)
        return in_a != in_b;

    Form_pg_attribute attribute = TupleDescAttr(a->shape->columns, column - 1);
    Form_pg_attribute other = TupleDescAttr(b->shape->columns, column - 1);
    bool a_null;
    bool b_null;
    Datum a_value = image_value(a, column, &a_null);
    Datum b_value = image_value(b, column, &b_null);

    if (a_null || b_null)
        return a_null != b_null;
    return attribute->attlen != other->attlen || attribute->attbyval != other->attbyval ||
           !datum_image_eq(a_value, b_value, attribute->attbyval, attribute->attlen);
}

bool
images_differ_in(const Image *a, const Image *b, const Bitmapset *columns)
{
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
        if (images_differ_at(a, b, (AttrNumber) column))
            return true;
    return false;
}

bool
images_differ_in_key(const Image *before, const Image *after)
{
    if (!image_exists(after))
        return true;
    vector_foreach(const Key, key, before->shape->keys)
        if (images_differ_in(before, after, key->columns))
            return true;
    return false;
}

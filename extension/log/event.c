/*
 * The pieces of an event's tail.
 */
#include "postgres.h"

#include "fmgr.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"

#include "hot.h"
#include "log/event.h"

/* A value begins with its size, or with one of these. */
#define VALUE_IS_NULL (-2)
#define VALUE_IS_DATUM (-1)

const void *
tail_take(const char **cursor, Size size)
{
    const char *piece = *cursor;

    *cursor += MAXALIGN(size);
    return piece;
}

const char *
tail_take_string(const char **cursor)
{
    return tail_take(cursor, strlen(*cursor) + 1);
}

USUAL void
tail_put_columns(StringInfo tail, const Bitmapset *columns)
{
    int count = columns ? bms_num_members(columns) : 0;
    AttrNumber *out = tail_reserve(tail, (count + 1) * sizeof(AttrNumber));

    *out++ = (AttrNumber) count;
    for (int i = 0; columns && i < columns->nwords; i++)
        for (uint64 word = columns->words[i]; word != 0; word &= word - 1)
            *out++ = (AttrNumber) (i * BITS_PER_BITMAPWORD + pg_rightmost_one_pos64(word));
}

Bitmapset *
tail_take_columns(const char **cursor)
{
    int count = *(const AttrNumber *) *cursor;
    const AttrNumber *in = tail_take(cursor, (count + 1) * sizeof(AttrNumber));
    Bitmapset *columns = NULL;

    Assert(count >= 0);
    for (int i = 1; i <= count; i++)
        columns = bms_add_member(columns, in[i]);
    return columns;
}

void
tail_put_value(StringInfo tail, Datum value, bool isnull, bool byval, int length)
{
    if (likely(isnull || byval))
    {
        int64 piece[] = {isnull ? VALUE_IS_NULL : VALUE_IS_DATUM, isnull ? 0 : (int64) value};

        tail_put(tail, piece, sizeof(piece));
        return;
    }

    Datum plain = length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_PACKED(value)) : value;
    int64 size = (int64) datumGetSize(plain, false, length);

    tail_put(tail, &size, sizeof(size));
    tail_put(tail, DatumGetPointer(plain), size);
    if (plain != value)
        pfree(DatumGetPointer(plain));
}

Datum
tail_take_value(const char **cursor, bool *isnull)
{
    int64 size = *(const int64 *) tail_take(cursor, sizeof(int64));

    *isnull = size == VALUE_IS_NULL;
    if (size < 0)
        return (Datum) * (const int64 *) tail_take(cursor, sizeof(int64));
    return PointerGetDatum(memcpy(palloc(size), tail_take(cursor, size), size));
}

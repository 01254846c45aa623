/*
 * A table's digest would be the sum of its rows' hashes, which ignores their order.
 * Every run starts from the same rows, so the change in that sum does as well, and
 * it needs only the rows that were written: each last version less the first.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "fmgr.h"

#include "search/digest.h"
#include "history/shape.h"

static uint64
hash_value(Datum value, Form_pg_attribute column, uint64 seed)
{
    if (column->attbyval)
        return hash_bytes_extended((const unsigned char *) &value, sizeof(value), seed);
    if (column->attlen > 0)
        return hash_bytes_extended((const unsigned char *) DatumGetPointer(value), column->attlen,
                                   seed);

    const struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);

    return hash_bytes_extended((const unsigned char *) VARDATA_ANY(plain),
                               (int) VARSIZE_ANY_EXHDR(plain), seed);
}

static uint64
hash_row(const Table *table, const Image *image)
{
    if (!image->tuple)
        return 0;

    const TupleTableSlot *slot = image_slot(image);
    uint64 hash =
        hash_bytes_extended((const unsigned char *) table->name, (int) strlen(table->name), 0);

    for (int i = 0; i < image->shape->columns->natts; i++)
    {
        Form_pg_attribute column = TupleDescAttr(image->shape->columns, i);

        if (!column->attisdropped)
            hash = slot->tts_isnull[i] ? hash_bytes_uint32_extended(i, hash)
                                       : hash_value(slot->tts_values[i], column, hash);
    }
    return hash;
}

uint64
digest_of_changes(void)
{
    uint64 digest = 0;

    vector_foreach(const Row, row, history->rows)
        if (row->writes.count > 0)
            digest += hash_row(row->table, write_after(vector_last(&row->writes))) -
                      hash_row(row->table, write_before(row->writes.items[0]));
    return digest;
}

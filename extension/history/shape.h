/*
 * Tables as the log describes them, and the values in their images.
 */
#ifndef ISOLATE_HISTORY_SHAPE_H
#define ISOLATE_HISTORY_SHAPE_H

#include "history/history.h"

/* Returns the table's shape as this event gives it, which is now its latest. */
extern Shape *shape_ingest(const TableEvent *event);

/* NULL if the table has no such index. */
extern const IndexEntry *shape_index(const Shape *shape, Oid index);

/* Is a row fixed by its values in these columns? */
extern bool shape_is_unique_on(const Shape *shape, const Bitmapset *columns);

/* The tuple of that size at *cursor, in a WriteEvent's tail. */
static inline Image
image_take(const char **cursor, Shape *shape, uint32 size)
{
    return (Image){shape, size > 0 ? (HeapTupleHeader) tail_take(cursor, size) : NULL, size};
}

/* Does the image hold this column, with this type?  Pass InvalidOid for any type. */
extern bool image_has_column(const Image *image, AttrNumber column, Oid type);
extern Datum image_value(const Image *image, AttrNumber column, bool *isnull);

/* The shape's slot, filled with the image. */
extern TupleTableSlot *image_slot(const Image *image);

/* Both images exist.  Unknown values may differ. */
extern bool images_differ_at(const Image *a, const Image *b, AttrNumber column);
extern bool images_differ_in(const Image *a, const Image *b, const Bitmapset *columns);

/* The first exists.  Does it hold a key that the second does not? */
extern bool images_differ_in_key(const Image *before, const Image *after);

#endif

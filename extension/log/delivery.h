/*
 * What becomes of the values that a read uses.
 *
 * Nearly always they go to the client, and nothing is logged.  Otherwise the
 * tail of a ReadEvent or a SightingEvent ends with a delivery: its reach, and
 * then its unsent columns.
 */
#ifndef ISOLATE_LOG_DELIVERY_H
#define ISOLATE_LOG_DELIVERY_H

#include "log/event.h"

typedef struct Delivery
{
    /* How many statements out is the nearest enclosing one that returns nothing; or 0. */
    int32 reach;

    /* Used columns that are not in its own statement's result, as a sort key need not be. */
    Bitmapset *unsent;
} Delivery;

static inline void
tail_put_delivery(StringInfo tail, Delivery delivery)
{
    if (likely(delivery.reach == 0 && !delivery.unsent))
        return;
    tail_put(tail, &delivery.reach, sizeof(delivery.reach));
    tail_put_columns(tail, delivery.unsent);
}

/* The cursor is past all else in the event.  The columns are palloc'd. */
static inline Delivery
tail_take_delivery(const char *cursor, const Event *event)
{
    Delivery delivery = {0};

    if (cursor < (const char *) event + event->size)
    {
        delivery.reach = *(const int32 *) tail_take(&cursor, sizeof(delivery.reach));
        delivery.unsent = tail_take_columns(&cursor);
    }
    return delivery;
}

static inline bool
column_is_sent(const Bitmapset *used, const Bitmapset *unsent, int column)
{
    return (bms_is_member(column, used) && !bms_is_member(column, unsent)) ||
           (bms_is_member(ANY_COLUMN, used) && !bms_is_member(ANY_COLUMN, unsent));
}

#endif

/*
 * Copying a version's values into the log.
 */
#ifndef ISOLATE_CAPTURE_IMAGE_H
#define ISOLATE_CAPTURE_IMAGE_H

#include "executor/tuptable.h"
#include "utils/rel.h"

#include "log/event.h"

/* Append the slot's tuple, and return its size. */
extern uint32 image_put_slot(StringInfo tail, Relation table, TupleTableSlot *slot);

/* The same for a tuple. */
extern uint32 image_put_tuple(StringInfo tail, Relation table, HeapTuple tuple);

static inline VersionId
image_in_tuple(const HeapTupleData *tuple)
{
    return (VersionId){HeapTupleHeaderGetRawXmin(tuple->t_data), tuple->t_self,
                       HeapTupleHeaderXminFrozen(tuple->t_data)};
}

/* The version in a slot that a heap scan or a lock has filled. */
static inline VersionId
image_in_slot(const TupleTableSlot *slot)
{
    return image_in_tuple(((const BufferHeapTupleTableSlot *) slot)->base.tuple);
}

#endif

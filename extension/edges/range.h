/*
 * The values that a predicate leaves open to one column, if those are stored as
 * integers: integers themselves, dates and timestamps.  It may admit too many.
 */
#ifndef ISOLATE_EDGES_RANGE_H
#define ISOLATE_EDGES_RANGE_H

#include "catalog/pg_type.h"

#include "log/event.h"

typedef struct Range
{
    AttrNumber column; /* 0 until a term has narrowed it */
    Oid type;
    int64 least; /* both ends are within it */
    int64 greatest;
} Range;

#define RANGE_OF_ALL ((Range){.least = PG_INT64_MIN, .greatest = PG_INT64_MAX})

/* Could this comparison narrow it?  A range is of one column. */
extern bool range_takes(const Range *range, const TermEntry *term);
extern void range_narrow(Range *range, const TermEntry *term, Datum value);

/* Of a type that a range can have. */
static inline int64
range_number(Oid type, Datum value)
{
    if (type == INT4OID || type == DATEOID)
        return DatumGetInt32(value);
    return type == INT2OID ? DatumGetInt16(value) : DatumGetInt64(value);
}

static inline bool
range_admits(const Range *range, int64 number)
{
    return (number >= range->least) & (number <= range->greatest);
}

#endif

/*
 * Most scans begin by fixing or bounding an integer column, and most writes that they missed
 * are to other rows.  A pin tells that in a few instructions.
 */
#ifndef ISOLATE_SIEVE_PIN_H
#define ISOLATE_SIEVE_PIN_H

#include "edges/range.h"
#include "sieve/track.h"

typedef struct Pin
{
    Range range; /* of no column, if the scan has no pin */
    bool has_steering;
} Pin;

extern Pin pin_of(const ReadEvent *event);

/* For pin_excludes() alone. */
extern void pin_read_column(const Range *range, KeptWrite *kept);

/* Is the row sure to match neither before nor after?  The write remembers the column's values. */
static inline bool
pin_excludes(const Pin *pin, KeptWrite *kept)
{
    const Range *range = &pin->range;

    if (range->column == 0)
        return false;
    if (kept->column != range->column || kept->type != range->type)
        pin_read_column(range, kept);
    return kept->is_known && !range_admits(range, kept->values[0]) &&
           !range_admits(range, kept->values[1]);
}

#endif

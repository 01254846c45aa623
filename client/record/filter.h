/*
 * filter.h
 *    Leaves patterns out of the result, by table and by role.  Analysis still
 *    covers everything, since a cycle may pass through what is left out.
 */
#ifndef ISOLATE_RECORD_FILTER_H
#define ISOLATE_RECORD_FILTER_H

#include "record/result.h"

/* Names in any letter case, with * and ? as wildcards.  Either list may be NULL. */
typedef struct Filter
{
    GStrv included; /* a pattern stays only if one of its names is among these */
    GStrv excluded; /* and goes if all of them are among these */
} Filter;

extern gboolean filter_apply(RecordResult *result, const Filter *tables, const Filter *roles,
                             Connection *observer, GError **error);

/* An included name that nothing bears, in any database, is a gap, so that a typo never passes. */
extern void filter_finish(RecordResult *result);

#endif

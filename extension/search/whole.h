/*
 * What search/points.c reports of a step as a whole, and not of a point that it logged.
 * "draws" holds the effects that conflict with their like.
 */
#ifndef ISOLATE_SEARCH_WHOLE_H
#define ISOLATE_SEARCH_WHOLE_H

#include "search/parts.h"

/* Would the search want to put another session just before this part? */
extern bool part_is_wanted(const Conflicts *conflicts, int part, Splitting splitting, uint32 draws);

/* The steps that begin a transaction which may read now(), and do more than BEGIN. */
extern Bitmapset *whole_find_timed(const Parts *parts);

/* These append words as common/protocol.h says. */
extern void whole_report_starts(StringInfo out, const Parts *parts, const Bitmapset *timed,
                                const Conflicts *conflicts, Splitting splitting, uint32 draws);
extern void whole_report_tables(StringInfo out, const Parts *parts);

#endif

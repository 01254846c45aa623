/*
 * occasional.h
 *    Reads that a request makes only now and then, as when its cached settings have grown old.
 *    As a step, each would shift all later turns, and no order could be repeated.  So one whose
 *    tables the pair never writes is let go within its turn, which hides no conflict.
 */
#ifndef ISOLATE_RACE_OCCASIONAL_H
#define ISOLATE_RACE_OCCASIONAL_H

#include "race/play.h"

/* A new table that gives each one's tables, as a GStrv, by its shape. */
extern GHashTable *occasional_new(void);

/* Adds the runs' to those known, and sets "reads" to those to let go.  Says if that changed. */
extern gboolean occasional_find(GHashTable *reads, GHashTable *known, const GPtrArray *runs);

/* Did the run make one of them; and did it write to one's tables? */
extern gboolean occasional_is_in(GHashTable *reads, const Play *play);
extern gboolean occasional_is_felt(GHashTable *reads, const Play *play);

#endif

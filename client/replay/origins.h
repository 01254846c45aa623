/*
 * origins.h
 *    Which steps wrote each time and uuid of a run.  A value that was read and then
 *    overwritten stands in no table, so only this tells it from the one that replaced it.
 */
#ifndef ISOLATE_REPLAY_ORIGINS_H
#define ISOLATE_REPLAY_ORIGINS_H

#include "replay/new_values.h"

/* A set of writers, a bit each.  Many may share a bit, so only disjoint sets prove anything. */
typedef guint64 Writers;

#define WRITER_SETUP ((Writers) 1)
#define WRITER_STEP(label) ((Writers) 2 << (label) % 63)
#define WRITERS_UNKNOWN G_MAXUINT64

typedef GHashTable Origins;

extern Origins *origins_new(void);

/* The cell, which may be NULL, stood in a row as the writer left it. */
extern void origins_add(Origins *origins, const char *cell, Writers writer);
extern Writers origins_of(Origins *origins, const NewValue *value);

#endif

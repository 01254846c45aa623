/*
 * Which writes matter to which reads.
 *
 * Whether a write matters depends on what a read asks, not on who asks or when.
 * So reads that ask the same share a probe, and for each probe and row the
 * writes that matter are worked out once, and kept in a watch.
 */
#ifndef ISOLATE_EDGES_PROBE_H
#define ISOLATE_EDGES_PROBE_H

#include "edges/lookup.h"

/* A write that may matter to a probe. */
typedef struct Effect
{
    const Write *write;
    Truth before; /* did the row match? */
    Truth after;
    bool changes_used;
} Effect;

typedef struct Watch
{
    Probe *probe;
    Row *row;
    Vector committed;   /* of Effect, by position */
    Vector provisional; /* as in Row.provisional_writes */
    int settled;        /* this many of the probe's reads have their rw edge on the row */
} Watch;

typedef void (*EffectHandler)(Watch *watch, const Effect *effect);

/* The shared probe for a scan. */
extern Probe *probe_for_scan(const Read *scan);

/* A probe on one row, with no predicate. */
extern Probe *probe_for_row(Row *row, const Bitmapset *used, bool values_only);

/* A probe of its own, which is shown later writes only if it is standing. */
extern Probe *probe_for_predicate(Table *table, const Predicate *predicate, bool standing);

/* Show a write to every probe, calling the handler before each watch takes it in. */
extern void probe_publish(const Write *write, EffectHandler handler);

/* Returns false if the write surely does not matter to the probe. */
extern bool probe_assess(const Probe *probe, const Write *write, Effect *effect);

/* Does the write matter, given whether the row matched before and after? */
extern Truth effect_matters(const Effect *effect);

#endif

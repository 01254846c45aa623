/*
 * Which of a table's probes and written rows could concern each other.  A handler
 * is given all of those and some others, and may be given one twice.
 */
#ifndef ISOLATE_EDGES_LOOKUP_H
#define ISOLATE_EDGES_LOOKUP_H

#include "edges/predicate.h"

/* What some reads ask of a table; see probe.h. */
struct Probe
{
    Table *table;
    Predicate predicate;
    const Bitmapset *used;
    Row *row;         /* if it asks about this row alone */
    bool values_only; /* and then only about a change to the used columns */
    const Read *example;
    Vector watches;
    Vector reads; /* that later writes may matter to, in the order their transactions ended */
    uint64 mark;  /* the last publication that it was shown */
};

/* That many of the row's first committed writes are sure not to concern the probe. */
typedef void (*RowHandler)(Probe *probe, Row *row, int unconcerned);
typedef void (*ProbeHandler)(Probe *probe, void *argument);

/* Visit the rows that may have matched a new probe.  Only a standing one is filed. */
extern void lookup_add_probe(Probe *probe, bool standing, RowHandler handler);

/* File a write's row, and visit the probes that it may match before or after. */
extern void lookup_add_write(const Write *write, ProbeHandler handler, void *argument);

/* Visit the probes that the image may match. */
extern void lookup_visit_probes(const Table *table, const Image *image, ProbeHandler handler,
                                void *argument);

#endif

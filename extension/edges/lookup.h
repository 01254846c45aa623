/*
 * Which of a table's probes and written rows could concern each other.  A handler
 * is given all of those and some others, and may be given one twice.
 */
#ifndef ISOLATE_EDGES_LOOKUP_H
#define ISOLATE_EDGES_LOOKUP_H

#include "edges/probe.h"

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

/*
 * identities.h
 *    What a report leaves out, because it differs from one run to the next, and a
 *    live page shows: xids, pids, snapshots' bounds and the server's log.
 */
#ifndef ISOLATE_RUN_IDENTITIES_H
#define ISOLATE_RUN_IDENTITIES_H

#include <jansson.h>

#include "run/trace.h"

/*
 * A new object, or NULL if it cannot be had.  The trace's recording must be the
 * database's latest.  docs/workbench.md describes the members.
 */
extern json_t *identities_read(Scratch *scratch, const Trace *trace);

#endif

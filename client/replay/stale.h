/*
 * stale.h
 *    Follows what a stale read put in variables, through the later steps of its session.
 */
#ifndef ISOLATE_REPLAY_STALE_H
#define ISOLATE_REPLAY_STALE_H

#include "run/trace.h"

/*
 * Adds to the set each TraceStep that kept a write, and whose SQL or condition rests on
 * the read at that step.  Without a recording it adds each that may have.
 */
extern void stale_find_writes(const Trace *trace, int stale_step, GHashTable *writes);

/* Does the SQL, which may be NULL, use any of these variables? */
extern gboolean stale_uses_any(const char *sql, const GPtrArray *variables);

#endif

/*
 * Writing down a scan's predicate, with its parameters bound, in a form that
 * can be evaluated after the statement is gone.
 */
#ifndef ISOLATE_CAPTURE_PREDICATE_H
#define ISOLATE_CAPTURE_PREDICATE_H

#include "lib/stringinfo.h"

#include "capture/call.h"

/*
 * Append a term for each conjunct.  A blanket predicate leaves out what can
 * change between passes.  Returns false if it lacks the value of a subquery or a
 * call that the executor has not reached.  Leaks into the current memory context.
 */
extern bool predicate_put(StringInfo tail, ScanState *scan, const Calls *calls, bool blanket);

/* Can the scan test and project any row without an error, and without a user's function? */
extern bool predicate_is_harmless(ScanState *scan);

/* The columns that the predicate compares with values from the other side of a join. */
extern Bitmapset *predicate_join_columns(ScanState *scan);

#endif

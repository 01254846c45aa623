/*
 * trace_values.h
 *    The times and uuids of one run that are new, as far as that run alone can tell.
 *    It serves where no replay can: in counting outcomes, and in comparing saved runs.
 */
#ifndef ISOLATE_REPLAY_TRACE_VALUES_H
#define ISOLATE_REPLAY_TRACE_VALUES_H

#include "run/trace.h"

/* The set of NewKind that SQL with these effects (StepEffect) makes. */
extern guint new_kinds_of(guint effects);

/*
 * A new sorted array of those in its results and tables.  A uuid that the scenario writes
 * out is not new, nor is a time on a day that it does.
 */
extern GPtrArray *trace_new_values(const Trace *trace);

#endif

/*
 * loop.h
 *    A run whose sessions go through the scenario again and again, for a search.
 *    The traces of its iterations have no recording.
 */
#ifndef ISOLATE_RUN_LOOP_H
#define ISOLATE_RUN_LOOP_H

#include "run/run.h"

/* As run_begin().  The order must outlive the run, which only loop_end() may end. */
extern Run *loop_begin(Scratch *scratch, const Scenario *scenario, const RunOptions *options,
                       const ReleaseOrder *order);

/*
 * Ends an iteration, and says what came of it.  If asked to rewind and it can, it then
 * puts the tables and sessions back, starts a new trace, and hands over the old.
 * If not it returns NULL, and only loop_end()
 * may follow; that reads the tables only if the iteration changed the catalogs, or
 * was not to be rewound.
 */
extern Trace *loop_next(Run *run, Turning turning, Iteration *iteration);
extern Trace *loop_end(Run *run);

/* Fills in the pids of the backends that work during the steps, and returns how many. */
#define LOOP_MAX_BACKENDS (SCENARIO_MAX_SESSIONS + 2)
extern guint loop_backends(const Run *run, int *pids);

#endif

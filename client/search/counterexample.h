/*
 * counterexample.h
 *    Writing a run down as a scenario that repeats it.
 */
#ifndef ISOLATE_SEARCH_COUNTEREXAMPLE_H
#define ISOLATE_SEARCH_COUNTEREXAMPLE_H

#include "run/run.h"

/*
 * A new scenario of the steps that the trace sent, in that order, with the level
 * and unit that it ran under.  Barriers and retries are played out.
 */
extern Scenario *replay_scenario(const Trace *trace, const char *source);

/*
 * Runs a scenario on a fresh schema, makes its claims say what happened, and
 * judges it.  Rows are claimed only where "earlier", a run of the same steps or
 * NULL, had the same.  The caller owns the trace.
 */
extern Trace *replay_with_fresh_claims(Scenario *scenario, const Trace *earlier, Scratch *scratch,
                                       const RunOptions *options);

#endif

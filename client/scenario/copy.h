/*
 * copy.h
 *    Making new scenarios from old ones.  The caller owns each copy.
 */
#ifndef ISOLATE_SCENARIO_COPY_H
#define ISOLATE_SCENARIO_COPY_H

#include "scenario/scenario.h"

/*
 * All but the steps, the prose, what only a spec has, and what the author expects:
 * declared anomalies, and the levels at which invariants break.
 */
extern Scenario *scenario_copy_frame(const Scenario *scenario, const char *source);

/* Adds a copy of the step, without its claims. */
extern Step *scenario_copy_step(Scenario *scenario, const Step *step);

#endif

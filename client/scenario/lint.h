/*
 * lint.h
 *    What can be seen to be wrong with a scenario that reads well, without running it.
 */
#ifndef ISOLATE_SCENARIO_LINT_H
#define ISOLATE_SCENARIO_LINT_H

#include "scenario/scenario.h"
#include "status.h"

typedef struct Lint
{
    Status status; /* that a run would end with on its account; STATUS_PASSED for a warning */
    char *message; /* starting with the source and line */
} Lint;

/* A new array of Lint, which owns them. */
extern GPtrArray *lints_new(void);
extern void lints_add(GPtrArray *lints, Status status, const char *message);
extern Status lints_status(const GPtrArray *lints);

extern void lint_scenario(const Scenario *scenario, GPtrArray *lints);

#endif

/*
 * evaluator.h
 *    Has the server evaluate a scenario's conditions and invariants.
 *
 * They run with the scenario's rights, on a connection that is not recorded, each
 * in a READ ONLY, READ COMMITTED transaction that gives up rather than wait for a
 * lock.  So they see what has been committed, and no session can tell that they ran.
 */
#ifndef ISOLATE_RUN_EVALUATOR_H
#define ISOLATE_RUN_EVALUATOR_H

#include "engine/sessions.h"
#include "run/trace.h"

typedef struct Evaluator
{
    const Sessions *sessions;
    Connection *connection; /* borrowed */
    double timeout;         /* in seconds, for each query */
} Evaluator;

/* Whether the scenario has anything to evaluate. */
extern gboolean evaluator_is_needed(const Scenario *scenario);

/* Whether the step's condition is true of the variables.  A failure is left in the trace. */
extern gboolean evaluator_test(Evaluator *evaluator, Trace *trace, const TraceStep *step,
                               const GPtrArray *variables);

/* Makes a value that the step has just returned mean the same under any session's settings. */
extern void evaluator_restyle(Evaluator *evaluator, Trace *trace, const TraceStep *step,
                              Value *value);

/* Brings trace->checks up to date after a step, 0 for the set-up, or AT_THE_END. */
extern void evaluator_check_invariants(Evaluator *evaluator, Trace *trace,
                                       const GPtrArray *variables, int step);

#endif

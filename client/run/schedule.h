/*
 * schedule.h
 *    Runs a scenario's steps in their written order.  A blocked session's later
 *    steps queue behind it: the lowest-numbered step whose session is free runs next.
 *    A retry stands where the step that it repeats does.  A paused step goes on where the
 *    scenario resumes it, or as soon after that as it has paused.
 */
#ifndef ISOLATE_RUN_SCHEDULE_H
#define ISOLATE_RUN_SCHEDULE_H

#include "run/run.h"

/* The caller owns the trace, which has not been judged. */
extern Trace *schedule_run(Scratch *scratch, const Scenario *scenario, const RunOptions *options);

/*
 * The same, a step at a time: the step whose turn it is, or NULL at the end; and sending it,
 * or resuming it if it is paused.
 */
extern TraceStep *schedule_next(Run *run);
extern gboolean schedule_send(Run *run, TraceStep *step);

#endif

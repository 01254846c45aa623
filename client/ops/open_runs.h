/*
 * open_runs.h
 *    Runs that stay open between calls, each a stepper with a server of its own.
 */
#ifndef ISOLATE_OPS_OPEN_RUNS_H
#define ISOLATE_OPS_OPEN_RUNS_H

#include "ops/operation.h"

#define OPEN_RUNS_MAX 24

/* Closes those that have not moved since that monotonic time. */
extern void open_runs_trim(Workspace *workspace, gint64 since);

extern const ApiOperation open_run_operations[];

#endif

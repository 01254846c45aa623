/*
 * jobs.h
 *    Searches that go on after the call that starts them, with progress, and can be stopped.
 *    A job's result is the JSON report of the command of the same name.
 */
#ifndef ISOLATE_OPS_JOBS_H
#define ISOLATE_OPS_JOBS_H

#include "ops/operation.h"

extern const ApiOperation job_operations[];

/* The scenario that the arguments' "job" was started on.  The caller owns it. */
extern Scenario *jobs_load_subject(Workspace *workspace, json_t *arguments, GError **error);

#endif

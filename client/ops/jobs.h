/*
 * jobs.h
 *    Searches that go on after the call that starts them, with progress, and can be stopped.
 *    A job's result is the JSON report of the command of the same name.
 */
#ifndef ISOLATE_OPS_JOBS_H
#define ISOLATE_OPS_JOBS_H

#include "ops/operation.h"

extern const ApiOperation job_operations[];

#endif

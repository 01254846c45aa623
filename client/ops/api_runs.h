/*
 * api_runs.h
 *    Whole runs, and those that the store remembers.
 */
#ifndef ISOLATE_OPS_API_RUNS_H
#define ISOLATE_OPS_API_RUNS_H

#include "ops/operation.h"

extern const ApiOperation run_operations[];

#endif

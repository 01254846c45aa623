/*
 * fix.h
 *    The operation that looks for changes that remove a scenario's failure.
 */
#ifndef ISOLATE_OPS_FIX_H
#define ISOLATE_OPS_FIX_H

#include "fix/fix.h"
#include "ops/ops.h"

/* The caller owns the result, which borrows the scenario.  See fix_run() for the options. */
extern Fix *ops_fix(const Scenario *scenario, const OpsOptions *options,
                    const SearchOptions *search_options, GError **error);

#endif

/*
 * searches.h
 *    The operations that run a scenario many times.  The caller owns each result,
 *    which borrows the scenario.
 */
#ifndef ISOLATE_OPS_SEARCHES_H
#define ISOLATE_OPS_SEARCHES_H

#include "fix/fix.h"
#include "ops/ops.h"
#include "shrink/shrink.h"

extern Search *ops_explore(const Scenario *scenario, const OpsOptions *options,
                           const SearchOptions *search_options, GError **error);
extern Shrinkage *ops_shrink(const Scenario *scenario, const OpsOptions *options,
                             const ShrinkOptions *shrink_options, GError **error);
extern Fix *ops_fix(const Scenario *scenario, const OpsOptions *options,
                    const SearchOptions *search_options, GError **error);

#endif

/*
 * explore.h
 *    The operations that search over interleavings.
 */
#ifndef ISOLATE_OPS_EXPLORE_H
#define ISOLATE_OPS_EXPLORE_H

#include "search/search.h"
#include "ops/ops.h"

/* The caller owns the search, which borrows the scenario. */
extern Search *ops_explore(const Scenario *scenario, const OpsOptions *options,
                           const SearchOptions *search_options, GError **error);

#endif

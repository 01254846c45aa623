/*
 * shrink.h
 *    The operation that cuts a scenario down to what its failure needs.
 */
#ifndef ISOLATE_OPS_SHRINK_H
#define ISOLATE_OPS_SHRINK_H

#include "shrink/shrink.h"
#include "ops/ops.h"

/* The caller owns the result, which borrows the scenario. */
extern Shrinkage *ops_shrink(const Scenario *scenario, const OpsOptions *options,
                             const ShrinkOptions *shrink_options, GError **error);

#endif

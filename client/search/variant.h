/*
 * variant.h
 *    A copy of a scenario, for shrinking or fixing to change.  It needs no option and nothing
 *    of a spec to run, so it can be written as YAML.  It keeps its conditions and retries,
 *    and of its claims only those of errors, which change how a step is run.
 *
 * The caller owns each variant.
 */
#ifndef ISOLATE_SEARCH_VARIANT_H
#define ISOLATE_SEARCH_VARIANT_H

#include "run/run.h"

/*
 * Takes in the level and unit of the options.  A spec's steps come in the order of
 * the permutation, or with NULL as written, between its sessions' set-ups and teardowns.
 */
extern Scenario *variant_new(const Scenario *scenario, const GArray *permutation,
                             const RunOptions *options);

/* The options with which to run a variant. */
extern RunOptions variant_options(const RunOptions *options);

extern Step *variant_add_step(Scenario *variant, const Step *step);
extern void variant_set_sql(Step *step, char *sql); /* takes over the text */
extern void variant_set_level(Scenario *variant, Level level);
extern void variant_drop_idle_sessions(Scenario *variant);
extern gboolean variant_has_barriers(const Scenario *variant);

typedef enum Order
{
    ORDER_WRITTEN,
    ORDER_IN_TURN, /* one session after the other, with no barriers */
    ORDER_IN_REVERSE,
    ORDER_NO_STEPS
} Order;

extern Scenario *variant_reorder(const Scenario *variant, Order order);

#endif

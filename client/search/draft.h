/*
 * draft.h
 *    A scenario that is being worked on.  It needs no option and nothing of a spec
 *    to run, so it can be written as YAML.  It keeps its conditions and retries,
 *    and of its claims only those of errors, which change how a step is run.
 *
 * The caller owns each draft.
 */
#ifndef ISOLATE_SEARCH_DRAFT_H
#define ISOLATE_SEARCH_DRAFT_H

#include "run/run.h"

/*
 * Takes in the level and unit of the options.  A spec's steps come in the order of
 * the permutation, or with NULL as written, between its sessions' set-ups and teardowns.
 */
extern Scenario *draft_new(const Scenario *scenario, const GArray *permutation,
                           const RunOptions *options);

/* The options with which to run a draft. */
extern RunOptions draft_options(const RunOptions *options);

extern Step *draft_add_step(Scenario *draft, const Step *step);
extern void draft_set_sql(Step *step, char *sql); /* takes over the text */
extern void draft_set_level(Scenario *draft, Level level);
extern void draft_drop_idle_sessions(Scenario *draft);
extern gboolean draft_has_barriers(const Scenario *draft);

typedef enum Order
{
    ORDER_WRITTEN,
    ORDER_IN_TURN, /* one session after the other, with no barriers */
    ORDER_IN_REVERSE,
    ORDER_NO_STEPS
} Order;

extern Scenario *draft_reorder(const Scenario *draft, Order order);

#endif

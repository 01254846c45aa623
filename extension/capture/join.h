/*
 * Narrowing a scan to the keys that the other side of a join produced.
 *
 * All that these functions make lives in the executor's memory context.
 */
#ifndef ISOLATE_CAPTURE_JOIN_H
#define ISOLATE_CAPTURE_JOIN_H

#include "capture/plan.h"

typedef struct WatchedJoin WatchedJoin;

/*
 * A *match* says that a row counts only if one of its columns is among a join's
 * keys.  Lists of matches go down the plan, from each join to the scans.
 */

/* Begin to collect keys, before the nodes beneath are hooked.  NULL if no key is of use. */
extern WatchedJoin *join_watch(WatchedPlan *plan, PlanState *node, bool in_correlated_subplan);

/* Turn the matches on a node's output into those on a child's.  "join" is the node's, or NULL. */
extern List *join_matches_on_child(List *matches, const WatchedJoin *join, const PlanState *node,
                                   const PlanState *child);

/* Turn them into matches on a scan's table, and add one for each IN (SELECT) in its filter. */
extern List *join_matches_on_table(List *matches, WatchedPlan *plan, const PlanState *scan);

/* Read on where that is safe, and gives a join its keys.  Call once the plan has ended. */
extern void join_finish_sides(WatchedPlan *plan);

/* Decide which side of each join narrows the other.  Returns false if no scan's keys changed. */
extern bool join_choose_sides(WatchedPlan *plan, bool failed);

/* Append a TERM_KEYS for each match whose keys were chosen.  Reads no catalog. */
extern void join_put_keys(StringInfo tail, List *matches);

#endif

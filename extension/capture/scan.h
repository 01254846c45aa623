/*
 * Recording reads: each pass of a scan, with its predicate and what it returned.
 */
#ifndef ISOLATE_CAPTURE_SCAN_H
#define ISOLATE_CAPTURE_SCAN_H

#include "capture/demand.h"
#include "capture/plan.h"

/* What the node that locks or writes a scan's rows adds to the demand on it. */
typedef struct Claim
{
    int32 locker; /* its plan_node_id, or -1 */
    bool writes;
    bool merges;
    Bitmapset *used;
    Locking locking;
    LockWaitPolicy wait_policy;
} Claim;

/* Returns false if the node is not a scan of a table.  Claims go by range table index. */
extern bool scan_watch(WatchedPlan *plan, PlanState *node, const Demand *demand,
                       const Claim *claims);

/* Log the scans that parallel workers may run, where no hook sees them. */
extern void scan_open_unseen(WatchedPlan *plan);

/* Log how far each scan has come.  After a failure, this reads no catalog. */
extern void scan_flush_all(WatchedPlan *plan, bool failed);

extern void scan_log_copy(RunningStatement *statement, Relation table, const Bitmapset *columns);

#endif

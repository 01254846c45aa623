/*
 * Walking a plan to hook the nodes that capture has to see at work: scans, the
 * sides of joins, and the nodes that lock or write rows.
 */
#ifndef ISOLATE_CAPTURE_WALK_H
#define ISOLATE_CAPTURE_WALK_H

#include "capture/plan.h"

/* Log the statement and hook its nodes.  Call in the executor's memory context. */
extern WatchedPlan *walk_plan(QueryDesc *query);

#endif

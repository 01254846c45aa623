/*
 * The plans that are under capture, and the hooks on their nodes.
 */
#ifndef ISOLATE_CAPTURE_PLAN_H
#define ISOLATE_CAPTURE_PLAN_H

#include "executor/execdesc.h"

#include "capture/statement.h"

#define USUAL_NODES 8

/* A planned statement under capture.  It lives as long as its executor state. */
typedef struct WatchedPlan
{
    RunningStatement statement;
    EState *estate;
    struct WatchedScan *scans, *last_scan;
    List *joins;                 /* of WatchedJoin */
    Bitmapset *visited_subplans; /* by plan_id */
    bool returns_nothing;        /* a PERFORM, or a call of a function that returns void */
    int32 reach;                 /* see log/delivery.h */
    bool stopped_early;          /* its caller took only the first rows */

    int nnodes;
    struct WatchedNode **nodes; /* by plan_node_id */
    struct WatchedNode *first_nodes[USUAL_NODES];
    dlist_node link;
    MemoryContextCallback on_free;
} WatchedPlan;

typedef struct WatchedNode
{
    WatchedPlan *plan;
    ExecProcNodeMtd original;
    struct WatchedNode *beneath; /* a join's hook, if the node has one of its own too */
} WatchedNode;

/* Call once, when the library is loaded. */
extern void plan_init(void);

/* Log the statement.  Call in the executor's memory context. */
extern WatchedPlan *plan_begin(QueryDesc *query);

/* NULL if it began with no recording on. */
extern WatchedPlan *plan_find(const EState *estate);

/* Have the executor call "hook" in place of the node's own function. */
extern void plan_hook_node(WatchedPlan *plan, PlanState *state, WatchedNode *node,
                           ExecProcNodeMtd hook);

static inline WatchedNode *
plan_find_node(const PlanState *state)
{
    const WatchedPlan *plan = (const WatchedPlan *) running_statement;

    if (unlikely(!plan) || unlikely(plan->statement.utility) ||
        unlikely(plan->estate != state->state))
        plan = plan_find(state->state);
    return plan->nodes[state->plan->plan_node_id];
}

#endif

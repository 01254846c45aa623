#include "postgres.h"

#include "executor/executor.h"

#include "capture/plan.h"
#include "hot.h"

/* Newest first, which is nearly always the one looked for. */
static dlist_head live_plans = DLIST_STATIC_INIT(live_plans);

WatchedPlan *
plan_find(const EState *estate)
{
    dlist_iter iterator;

    dlist_foreach(iterator, &live_plans)
    {
        WatchedPlan *plan = dlist_container(WatchedPlan, link, iterator.cur);

        if (likely(plan->estate == estate))
            return plan;
    }
    return NULL;
}

void
plan_hook_node(WatchedPlan *plan, PlanState *state, WatchedNode *node, ExecProcNodeMtd hook)
{
    int id = state->plan->plan_node_id;

    if (unlikely(id >= plan->nnodes))
    {
        WatchedNode **more = palloc0(2 * (Size) id * sizeof(WatchedNode *));

        plan->nodes = memcpy(more, plan->nodes, plan->nnodes * sizeof(WatchedNode *));
        plan->nnodes = 2 * id;
    }
    *node = (WatchedNode){plan, state->ExecProcNodeReal, plan->nodes[id]};
    Assert(!node->beneath || !node->beneath->beneath);
    plan->nodes[id] = node;
    ExecSetExecProcNode(state, hook);
}

static USUAL void
forget_plan(void *plan)
{
    dlist_delete(&((WatchedPlan *) plan)->link);
}

WatchedPlan *
plan_begin(QueryDesc *query)
{
    EState *estate = query->estate;
    WatchedPlan *plan = palloc0(sizeof(WatchedPlan));

    plan->statement.source = query->sourceText;
    plan->statement.location = query->plannedstmt->stmt_location;
    plan->statement.length = query->plannedstmt->stmt_len;
    plan->statement.modifies = query->operation != CMD_SELECT;
    plan->statement.snapshot = query->snapshot;
    plan->statement.parameters = query->params;
    plan->statement.memory = estate->es_query_cxt;
    plan->estate = estate;
    plan->nnodes = USUAL_NODES;
    plan->nodes = plan->first_nodes;
    plan->on_free = (MemoryContextCallback){forget_plan, plan};
    dlist_push_head(&live_plans, &plan->link);
    MemoryContextRegisterResetCallback(estate->es_query_cxt, &plan->on_free);
    statement_begin(&plan->statement);
    return plan;
}

#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "plpgsql.h"

#include "capture/plan.h"
#include "hot.h"

/* Newest first, which is nearly always the one looked for. */
static dlist_head live_plans = DLIST_STATIC_INIT(live_plans);

static PLpgSQL_plugin **plugin;

/*
 * PL/pgSQL tells its plugin which error callback is its own, and nothing else is
 * wanted here.  So any plugin serves, and an empty one stands in if there is none.
 */
void
plan_init(void)
{
    static PLpgSQL_plugin empty;

    plugin = (PLpgSQL_plugin **) find_rendezvous_variable("PLpgSQL_plugin");
    if (!*plugin)
        *plugin = &empty;
}

/* A PERFORM arrives as a SELECT.  Beneath SPI's error context is that of the function. */
static OCCASIONAL bool
is_performed(void)
{
    const ErrorContextCallback *context =
        error_context_stack ? error_context_stack->previous : NULL;

    if (!context || !*plugin || context->callback != (*plugin)->error_callback)
        return false;

    const PLpgSQL_stmt *statement = ((const PLpgSQL_execstate *) context->arg)->err_stmt;

    return statement && statement->cmd_type == PLPGSQL_STMT_PERFORM;
}

static inline bool
returns_nothing(const QueryDesc *query)
{
    return (query->tupDesc && query->tupDesc->natts == 1 &&
            unlikely(TupleDescAttr(query->tupDesc, 0)->atttypid == VOIDOID)) ||
           (unlikely(query->dest->mydest == DestSPI) && is_performed());
}

static int32
reach_within(const RunningStatement *caller)
{
    const WatchedPlan *plan = (const WatchedPlan *) caller;

    if (likely(!caller) || caller->utility)
        return 0;
    return plan->returns_nothing ? 1 : plan->reach + (plan->reach > 0);
}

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
    plan->returns_nothing = returns_nothing(query);
    plan->reach = reach_within(running_statement);
    plan->nnodes = USUAL_NODES;
    plan->nodes = plan->first_nodes;
    plan->on_free = (MemoryContextCallback){forget_plan, plan};
    dlist_push_head(&live_plans, &plan->link);
    MemoryContextRegisterResetCallback(estate->es_query_cxt, &plan->on_free);
    statement_begin(&plan->statement);
    return plan;
}

#include "postgres.h"

#include "capture/hooks.h"
#include "executor/executor.h"
#include "nodes/extensible.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "capture/columns.h"
#include "capture/demand.h"
#include "capture/heap.h"
#include "capture/join.h"
#include "capture/scan.h"
#include "capture/table.h"
#include "capture/walk.h"
#include "compat.h"
#include "hot.h"
#include "log/recording.h"

#define USUAL_TABLES 8

typedef struct Walk
{
    WatchedPlan *plan;
    Claim *claims;        /* by range table index */
    PlanState *parent;    /* whose children are being visited */
    const Demand *demand; /* on the parent */
    WatchedJoin *join;    /* if the parent is one whose keys are collected */
} Walk;

static void visit(Walk *walk, PlanState *node, const Demand *demand);

static USUAL TupleTableSlot *
run_locker(PlanState *state)
{
    const WatchedNode *node = plan_find_node(state);
    PlanState *outer = node->plan->statement.locker;

    node->plan->statement.locker = state;

    TupleTableSlot *slot = node->original(state);

    node->plan->statement.locker = outer;
    return slot;
}

static OCCASIONAL void
claim_locked_rows(Walk *walk, const LockRows *plan)
{
    ListCell *cell;

    foreach(cell, plan->rowMarks)
    {
        const PlanRowMark *mark = lfirst(cell);

        if (RowMarkRequiresRowShareLock(mark->markType))
            walk->claims[mark->rti] = (Claim){.locker = plan->plan.plan_node_id,
                                              .locking = (Locking) mark->strength,
                                              .wait_policy = mark->waitPolicy};
    }
}

/* RETURNING sees the new value of an assigned column, which the old one has no part in. */
static Bitmapset *
returned_columns(const ModifyTable *plan, int index, int varno)
{
    List *assigned = plan->updateColnosLists ? list_nth(plan->updateColnosLists, index) : NIL;
    Bitmapset *columns = NULL;
    ListCell *cell;

    if (likely(!plan->returningLists))
        return NULL;
    foreach(cell, pull_var_clause(list_nth(plan->returningLists, index), 0))
    {
        Var *var = lfirst(cell);

        if (VAR_RETURNS_OLD(var) || !list_member_int(assigned, var->varattno))
            columns = columns_add(columns, var, varno);
    }
    return columns;
}

static bool
has_row_trigger(const TriggerDesc *triggers)
{
    for (int i = 0; triggers && i < triggers->numtriggers; i++)
        if (!triggers->triggers[i].tgisinternal)
            return triggers->trig_update_before_row || triggers->trig_delete_before_row;
    return false;
}

static USUAL void
claim_written_rows(Walk *walk, const ModifyTableState *node)
{
    const ModifyTable *plan = (const ModifyTable *) node->ps.plan;
    ListCell *cell;

    for (int i = 0; i < node->mt_nrels; i++)
        heap_is_intercepted(node->resultRelInfo[i].ri_RelationDesc);
    IN_SEARCH(write(node));
    if (plan->operation == CMD_INSERT)
        return;
    foreach(cell, plan->resultRelations)
    {
        int varno = lfirst_int(cell);
        int index = foreach_current_index(cell);
        Claim *claim = &walk->claims[varno];
        ListCell *action;

        *claim = (Claim){.locker = plan->plan.plan_node_id,
                         .writes = true,
                         .merges = plan->operation == CMD_MERGE,
                         .used = returned_columns(plan, index, varno),
                         .locking = LOCKING_KEY_EXCLUSIVE};
        foreach(action,
                unlikely(plan->mergeActionLists) ? list_nth(plan->mergeActionLists, index) : NIL)
        {
            claim->used = columns_add(claim->used, ((MergeAction *) lfirst(action))->qual, varno);
            claim->used =
                columns_add(claim->used, ((MergeAction *) lfirst(action))->targetList, varno);
        }
    }

    for (int i = 0; i < node->mt_nrels; i++)
    {
        ResultRelInfo *result = &node->resultRelInfo[i];
        Claim *claim = &walk->claims[result->ri_RangeTableIndex];

        /* Only a search has a use for the difference. */
        if (is_in_search() && plan->operation == CMD_UPDATE &&
            ExecUpdateLockMode(node->ps.state, result) == LockTupleNoKeyExclusive)
            claim->locking = LOCKING_EXCLUSIVE;

        /* A BEFORE trigger sees the whole old row, and may leave no write to show for it. */
        if (unlikely(has_row_trigger(result->ri_TrigDesc)))
            claim->used = bms_add_range(claim->used, 1,
                                        RelationGetNumberOfAttributes(result->ri_RelationDesc));
    }
}

static UNUSUAL void
check_foreign_scan(const ScanState *node)
{
    if (node->ss_currentRelation && IsA(node, ForeignScanState))
        heap_is_intercepted(node->ss_currentRelation);
    else if (IsA(node, ForeignScanState))
        recording_add_gap("foreign tables were joined, and their rows cannot be followed");
    else if (((const CustomScanState *) node)->custom_ps == NIL)
        recording_add_gap("the custom scan \"%s\" cannot be followed",
                          ((const CustomScanState *) node)->methods->CustomName);
}

/*
 * A scalar subquery that runs once is taken whole.  Any other is, in effect,
 * one side of a join.
 */
static OCCASIONAL void
visit_subplans(Walk *walk, List *subplans, const Demand *above, bool run_once)
{
    ListCell *cell;

    foreach(cell, subplans)
    {
        const SubPlanState *state = lfirst(cell);
        const SubPlan *subplan = state->subplan;
        bool correlated = subplan->parParam != NIL;
        Demand demand = {.all_used = subplan->subLinkType != EXISTS_SUBLINK,
                         .discardable =
                             !run_once || subplan->subLinkType == CTE_SUBLINK || above->in_join,
                         .order_matters = subplan->subLinkType == ARRAY_SUBLINK,
                         .in_workers = above->in_workers,
                         .in_correlated_subplan = correlated || above->in_correlated_subplan};

        if (bms_is_member(subplan->plan_id, walk->plan->visited_subplans))
            continue;
        walk->plan->visited_subplans =
            bms_add_member(walk->plan->visited_subplans, subplan->plan_id);
        visit(walk, state->planstate, &demand);
    }
}

static bool
is_subplan(List *subplans, const PlanState *node)
{
    ListCell *cell;

    foreach(cell, subplans)
        if (((SubPlanState *) lfirst(cell))->planstate == node)
            return true;
    return false;
}

static USUAL bool
visit_child(PlanState *child, void *argument)
{
    Walk *walk = argument;
    PlanState *parent = walk->parent;
    const Demand *above = walk->demand;
    WatchedJoin *join = walk->join;

    if (unlikely(parent->initPlan || parent->subPlan) &&
        (is_subplan(parent->initPlan, child) || is_subplan(parent->subPlan, child)))
        return false;

    Demand demand = demand_on_child(above, parent, child);

    if (unlikely(above->matches || join))
        demand.matches = join_matches_on_child(above->matches, join, parent, child);
    visit(walk, child, &demand);
    walk->parent = parent;
    walk->demand = above;
    walk->join = join;
    return false;
}

static USUAL void
visit(Walk *walk, PlanState *node, const Demand *demand)
{
    if (unlikely(!node))
        return;

    /* A scan comes before its subqueries, since it may want the keys that they produce. */
    bool is_scan = scan_watch(walk->plan, node, demand, walk->claims);

    if (unlikely(node->initPlan || node->subPlan))
    {
        visit_subplans(walk, node->initPlan, demand, true);
        visit_subplans(walk, node->subPlan, demand, false);
    }
    if (likely(is_scan))
        return;
    walk->join = NULL;
    switch (nodeTag(node))
    {
        case T_HashJoinState:
        case T_MergeJoinState:
        case T_NestLoopState:
            if (!demand->in_workers)
                walk->join = join_watch(walk->plan, node, demand->in_correlated_subplan);
            break;
        case T_LockRowsState:
            claim_locked_rows(walk, (const LockRows *) node->plan);
            plan_hook_node(walk->plan, node, palloc(sizeof(WatchedNode)), run_locker);
            break;
        case T_ModifyTableState:
            claim_written_rows(walk, (const ModifyTableState *) node);
            plan_hook_node(walk->plan, node, palloc(sizeof(WatchedNode)), run_locker);
            break;
        case T_CustomScanState:
        case T_ForeignScanState:
            check_foreign_scan((const ScanState *) node);
            break;
        default:
            break;
    }
    walk->parent = node;
    walk->demand = demand;
    planstate_tree_walker(node, visit_child, walk);
}

/* Some subplans are attached only later, as when a row is routed to a partition. */
static OCCASIONAL void
visit_unattached(Walk *walk, List *subplans)
{
    ListCell *cell;

    foreach(cell, subplans)
        if (!bms_is_member(foreach_current_index(cell) + 1, walk->plan->visited_subplans))
        {
            walk->plan->visited_subplans =
                bms_add_member(walk->plan->visited_subplans, foreach_current_index(cell) + 1);
            visit(walk, lfirst(cell), &(Demand){.all_used = true, .discardable = true});
        }
}

USUAL WatchedPlan *
walk_plan(QueryDesc *query)
{
    static const Demand of_client = {.all_used = true};
    EState *estate = query->estate;
    WatchedPlan *plan = plan_begin(query);
    Claim few[USUAL_TABLES];
    Size nclaims = estate->es_range_table_size + 1;
    Walk walk = {plan, likely(nclaims <= USUAL_TABLES) ? few : palloc(nclaims * sizeof(Claim))};

    for (Size i = 0; i < nclaims; i++)
        walk.claims[i] = (Claim){.locker = -1};
    visit(&walk, query->planstate, &of_client);

    if (unlikely(estate->es_subplanstates))
        visit_unattached(&walk, estate->es_subplanstates);
    return plan;
}

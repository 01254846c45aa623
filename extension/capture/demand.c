#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "executor/nodeAgg.h"
#include "utils/syscache.h"

#include "capture/columns.h"
#include "capture/demand.h"
#include "hot.h"
#include "log/delivery.h"

/* Most of these sets are empty. */
static inline bool
has(const Bitmapset *set, int member)
{
    return unlikely(set) && bms_is_member(member, set);
}

static void
translate_keys(Picker *picker, const Plan *plan, int varno)
{
    for (int i = 0; i < picker->nkeys; i++)
    {
        const TargetEntry *entry = list_nth(plan->targetlist, picker->keys[i] - 1);
        const Var *var = bare_var(entry->expr);

        if (var && var->varno == varno && var->varattno > 0)
            picker->keys[i] = var->varattno;
        else
            picker->nkeys = i;
    }
}

/* Of the columns that are used below, those that go into no entry which is sent. */
static OCCASIONAL Bitmapset *
unsent_below(const Demand *demand, const Plan *plan, int varno, const Bitmapset *used)
{
    Bitmapset *sent = NULL;
    ListCell *cell;

    foreach(cell, plan->targetlist)
    {
        TargetEntry *entry = lfirst(cell);

        if (demand->all_used ? !entry->resjunk
                             : column_is_sent(demand->used, demand->unsent, entry->resno))
            sent = columns_add(sent, entry->expr, varno);
    }
    return bms_is_subset(used, sent) ? NULL : bms_difference(used, sent);
}

USUAL Demand
demand_through_projection(const Demand *demand, const Plan *plan, int varno)
{
    Demand below = *demand;
    bool all_used = likely(demand->all_used) || has(demand->used, ANY_COLUMN);
    bool all_steer = has(demand->steering, ANY_COLUMN);
    ListCell *cell;

    below.all_used = false;
    below.used = below.steering = below.unsent = NULL;
    foreach(cell, plan->targetlist)
    {
        TargetEntry *entry = lfirst(cell);

        /* An ORDER BY that an index satisfies shows only in this label. */
        bool steers =
            all_steer || entry->ressortgroupref != 0 || has(demand->steering, entry->resno);

        if (likely(all_used) || has(demand->used, entry->resno))
            below.used = columns_add(below.used, entry->expr, varno);
        if (unlikely(steers))
            below.steering = columns_add(below.steering, entry->expr, varno);
    }
    if (unlikely(below.steering))
        below.steering = bms_int_members(below.steering, below.used);
    if (unlikely(below.steering || demand->unsent))
        below.unsent = unsent_below(demand, plan, varno, below.used);
    if (unlikely(below.picker.nkeys > 0))
        translate_keys(&below.picker, plan, varno);
    return below;
}

static OCCASIONAL void
steer_by_column(Demand *demand, int column)
{
    if (!has(demand->used, column))
        demand->unsent = bms_add_member(demand->unsent, column);
    demand->used = bms_add_member(demand->used, column);
    demand->steering = bms_add_member(demand->steering, column);
}

static OCCASIONAL void
steer_by(Demand *demand, void *expression, int varno)
{
    const Bitmapset *columns = columns_add(NULL, expression, varno);

    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
        steer_by_column(demand, column);
}

static void
steer_by_columns(Demand *demand, const AttrNumber *columns, int count)
{
    for (int i = 0; i < count; i++)
        steer_by_column(demand, columns[i]);
}

static void
may_discard(Demand *demand)
{
    demand->discardable = true;
    demand->picker = (Picker){0};
}

/* The node consumes rows that do not each become one row of its output. */
static void
regroup(Demand *demand)
{
    demand->buffered = true;
    if (demand->picker.limit || demand->picker.extreme)
        may_discard(demand);
}

static OCCASIONAL void
through_join(Demand *demand, const Join *join, int varno)
{
    ListCell *cell;

    may_discard(demand);
    demand->in_join = true;
    steer_by(demand, join->joinqual, varno);
    if (IsA(join, HashJoin))
        steer_by(demand, ((const HashJoin *) join)->hashclauses, varno);
    else if (IsA(join, MergeJoin))
        steer_by(demand, ((const MergeJoin *) join)->mergeclauses, varno);
    else
        foreach(cell, ((const NestLoop *) join)->nestParams)
        {
            Var *parameter = ((NestLoopParam *) lfirst(cell))->paramval;

            /* A lateral function makes its rows of its arguments. */
            if (IsA(innerPlan(join), FunctionScan))
                demand->used = columns_add(demand->used, parameter, varno);
            steer_by(demand, parameter, varno);
        }
}

static OCCASIONAL void
through_limit(Demand *demand, LimitState *node)
{
    const Limit *plan = (const Limit *) node->ps.plan;

    if (demand->picker.sort || demand->picker.extreme || plan->limitOffset ||
        plan->limitOption != LIMIT_OPTION_COUNT)
        may_discard(demand);
    demand->picker = (Picker){.limit = node};
}

static OCCASIONAL void
through_sort(Demand *demand, PlanState *node)
{
    const Sort *plan = (const Sort *) node->plan;
    Picker *picker = &demand->picker;

    steer_by_columns(demand, plan->sortColIdx, plan->numCols);
    if (!picker->limit)
        demand->buffered = true;
    else if (!picker->sort)
    {
        picker->sort = node;
        picker->nkeys = Min(plan->numCols, MAX_BOUND_KEYS);
        memcpy(picker->keys, plan->sortColIdx, picker->nkeys * sizeof(AttrNumber));
    }
}

static Oid
aggregate_order(const Aggref *call)
{
    HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(call->aggfnoid));

    if (!HeapTupleIsValid(tuple))
        return InvalidOid;

    Oid order = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggsortop;

    ReleaseSysCache(tuple);
    return order;
}

Oid
demand_extreme_order(const AggState *node)
{
    return node->numaggs == 1 ? aggregate_order(node->peragg[0].aggref) : InvalidOid;
}

/* min and max ignore most rows, and so does a DISTINCT; other aggregates take in each one. */
static bool
takes_in_every_row(const AggState *node)
{
    for (int i = 0; i < node->numaggs; i++)
        if (!OidIsValid(aggregate_order(node->peragg[i].aggref)))
            return true;
    return false;
}

/* Counts and exact sums come out the same in any order; an array or a float's sum need not. */
static bool
feels_order(const AggState *node)
{
    for (int i = 0; i < node->numaggs; i++)
    {
        const Aggref *call = node->peragg[i].aggref;

        if (call->aggfnoid >= FirstGenbkiObjectId ||
            (call->aggtype != INT8OID && call->aggtype != NUMERICOID && call->aggtype != BOOLOID &&
             !OidIsValid(aggregate_order(call))))
            return true;
    }
    return false;
}

static OCCASIONAL void
through_aggregate(Demand *demand, AggState *node)
{
    const Agg *plan = (const Agg *) node->ss.ps.plan;

    demand->order_matters =
        feels_order(node) || (plan->aggstrategy != AGG_PLAIN && demand->order_matters);
    if (plan->groupingSets)
        steer_by_column(demand, ANY_COLUMN);
    steer_by_columns(demand, plan->grpColIdx, plan->numCols);
    if (plan->aggstrategy != AGG_PLAIN || demand->picker.sort || demand->picker.extreme)
        regroup(demand);
    else
        demand->buffered = false; /* its one row needs them all */
    demand->picker = (Picker){0};
    if (takes_in_every_row(node))
        return;

    const Aggref *call = node->numaggs == 1 ? node->peragg[0].aggref : NULL;
    const Var *argument = call ? bare_var(linitial_node(TargetEntry, call->args)->expr) : NULL;

    if (argument && !call->aggfilter && plan->aggstrategy == AGG_PLAIN && !plan->groupingSets &&
        plan->aggsplit == AGGSPLIT_SIMPLE)
        demand->picker = (Picker){.extreme = node, .nkeys = 1, .keys = {argument->varattno}};
    else
        may_discard(demand);
}

/* Under a rescan, the picker's last pass need not have been the last of each input. */
static void
through_branches(Demand *demand)
{
    if (demand->in_join || demand->in_correlated_subplan)
        may_discard(demand);
}

static void
through_gather(Demand *demand)
{
    through_branches(demand);
    demand->in_workers = demand->buffered = true;
    if (demand->picker.limit && !demand->picker.sort)
        may_discard(demand);
}

USUAL Demand
demand_on_child(const Demand *demand, PlanState *node, const PlanState *child)
{
    const Plan *plan = node->plan;
    int varno = varno_of_child(node, child);

    /* A write takes all of its input, whatever becomes of its RETURNING. */
    if (IsA(plan, ModifyTable))
        return (Demand){.all_used = true, .order_matters = true};

    Demand below = demand_through_projection(demand, plan, varno);

    if (plan->qual)
        steer_by(&below, plan->qual, varno);
    switch (nodeTag(plan))
    {
        case T_Append:
            through_branches(&below);
            break;
        case T_LockRows:
        case T_Result:
        case T_SubqueryScan:
            if (plan->qual)
                may_discard(&below);
            break;
        case T_MergeAppend:
            through_branches(&below);
            steer_by_columns(&below, ((const MergeAppend *) plan)->sortColIdx,
                             ((const MergeAppend *) plan)->numCols);
            if (below.picker.limit && !below.picker.sort)
                may_discard(&below);
            break;
        case T_Hash:
        case T_Material:
        case T_Memoize:
            break;
        case T_Gather:
        case T_GatherMerge:
            through_gather(&below);
            break;
        case T_HashJoin:
        case T_MergeJoin:
        case T_NestLoop:
            through_join(&below, (const Join *) plan, varno);
            break;
        case T_Limit:
            through_limit(&below, (LimitState *) node);
            break;
        case T_IncrementalSort:
        case T_Sort:
            through_sort(&below, node);
            break;
        case T_Agg:
            through_aggregate(&below, (AggState *) node);
            break;
        default:
            steer_by_column(&below, ANY_COLUMN);
            may_discard(&below);
            break;
    }
    return below;
}

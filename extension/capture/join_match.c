/*
 * Carries a join's keys down the plan to the scans that they may narrow.  A match
 * passes a node only if that hands its column up as it is, and keeps rows with
 * different keys apart.  join.c says why that is needed.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "capture/columns.h"
#include "capture/demand.h"
#include "capture/join.h"
#include "capture/join_side.h"
#include "hot.h"

typedef struct Match
{
    Keys *keys;
    AttrNumber column;
} Match;

static List *
add_match(List *matches, Keys *keys, AttrNumber column)
{
    Match *match = palloc(sizeof(Match));

    *match = (Match){keys, column};
    return lappend(matches, match);
}

/* A group's rows must all be equal by the join's own operator. */
static bool
is_grouped_by(const Keys *keys, AttrNumber column, int count, const AttrNumber *columns,
              const Oid *operators, const Oid *collations)
{
    for (int i = 0; i < count; i++)
        if (columns[i] == column && collations[i] == keys->term.collation &&
            equality_ops_are_compatible(operators[i], keys->term.opno))
            return true;
    return false;
}

/* Do rows that differ in this column of its input have no effect on each other? */
static bool
keeps_keys_apart(const Plan *plan, const Keys *keys, AttrNumber column)
{
    const Agg *aggregate = (const Agg *) plan;
    const Unique *unique = (const Unique *) plan;

    switch (nodeTag(plan))
    {
        case T_Agg:
            return !aggregate->groupingSets &&
                   is_grouped_by(keys, column, aggregate->numCols, aggregate->grpColIdx,
                                 aggregate->grpOperators, aggregate->grpCollations);
        case T_Unique:
            return is_grouped_by(keys, column, unique->numCols, unique->uniqColIdx,
                                 unique->uniqOperators, unique->uniqCollations);
        case T_HashJoin:
        case T_MergeJoin:
        case T_NestLoop:
            return !contain_volatile_functions((Node *) ((const Join *) plan)->joinqual);
        case T_Append:
        case T_BitmapHeapScan:
        case T_Gather:
        case T_GatherMerge:
        case T_Hash:
        case T_IncrementalSort:
        case T_IndexOnlyScan:
        case T_IndexScan:
        case T_Material:
        case T_MergeAppend:
        case T_Result:
        case T_SeqScan:
        case T_Sort:
        case T_SubqueryScan:
            return true;
        default:
            return false;
    }
}

/* The column of "varno" that stands at this position in a target list, or 0. */
static AttrNumber
column_at(List *targets, AttrNumber position, int varno)
{
    const Var *var = bare_var(list_nth_node(TargetEntry, targets, position - 1)->expr);

    return var && var->varno == varno && var->varattno > 0 ? var->varattno : InvalidAttrNumber;
}

static List *
matches_on_input(List *matches, const Plan *plan, int varno)
{
    List *below = NIL;
    ListCell *cell;

    foreach(cell, matches)
    {
        const Match *match = lfirst(cell);
        AttrNumber column = column_at(plan->targetlist, match->column, varno);

        if (column && keeps_keys_apart(plan, match->keys, column))
            below = add_match(below, match->keys, column);
    }
    return below && !contain_volatile_functions((Node *) list_make2(plan->targetlist, plan->qual))
               ? below
               : NIL;
}

OCCASIONAL List *
join_matches_on_child(List *matches, const WatchedJoin *join, const PlanState *node,
                      const PlanState *child)
{
    ListCell *cell;

    matches = matches_on_input(matches, node->plan, varno_of_child(node, child));
    foreach(cell, join ? join->sides[child == outerPlanState(node)].keys : NIL)
        matches = add_match(matches, lfirst(cell), ((Keys *) lfirst(cell))->term.column);
    return matches;
}

OCCASIONAL List *
join_matches_on_table(List *matches, WatchedPlan *plan, const PlanState *scan)
{
    const Plan *planned = scan->plan;
    int varno = (int) ((const Scan *) planned)->scanrelid;
    ListCell *cell;

    matches = matches_on_input(matches, planned, IsA(planned, IndexOnlyScan) ? INDEX_VAR : varno);
    foreach(cell, planned->qual)
    {
        Keys *keys = join_watch_subquery(plan, lfirst(cell));

        if (keys)
        {
            const OpExpr *equality = (OpExpr *) ((SubPlan *) lfirst(cell))->testexpr;

            matches = add_match(matches, keys, bare_var(linitial(equality->args))->varattno);
        }
    }
    foreach(cell, matches)
    {
        Match *match = lfirst(cell);

        if (IsA(planned, IndexOnlyScan))
            match->column =
                column_at(((const IndexOnlyScan *) planned)->indextlist, match->column, varno);
        if (match->column)
            match->keys->side->wanted = true;
        else
            matches = foreach_delete_current(matches, cell);
    }
    return matches;
}

OCCASIONAL void
join_put_keys(StringInfo tail, List *matches)
{
    ListCell *cell;

    foreach(cell, matches)
    {
        const Match *match = lfirst(cell);
        const Keys *keys = match->keys;
        TermEntry term = keys->term;

        if (keys->side != keys->side->join->chosen)
            continue;
        Assert(keys->side->keys && keys->side->ended);
        term.column = match->column;
        tail_put(tail, &term, sizeof(term));
        tail_put(tail, &keys->count, sizeof(keys->count));
        tail_put(tail, keys->values.data, keys->values.len);
    }
}

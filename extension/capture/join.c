/*
 * In A JOIN B ON a = b, a row of B whose b equals no a changes nothing.  So the
 * scan of B gets one more conjunct: b is among the values of a that A really
 * produced.  The reads beneath A are left as they are.  Their edges see to it
 * that A gives the same keys in a serial order, and so B gives the same partners.
 *
 * That argument holds only under these conditions, and otherwise a scan keeps
 * the predicate that it had:
 *
 * - One side of a join narrows the other, never both.  Else a new pair of rows
 *   with a new key would matter to neither scan.
 * - The join drops B's rows that have no partner.  An outer join keeps them.
 * - A ran to its end.  A join leaves A unread if B is empty, or ends first.  That is
 *   usual in a test's database, so capture reads the rest of a small table itself.
 * - A's rows do not depend on B's, as a nested loop's inner side may, nor on a
 *   parameter that changed while the statement ran.
 * - Each node between the join and the scan hands the column up as it is, and a
 *   row with one key has no effect on rows with another.  A LIMIT or a window
 *   fails this test, and so does a volatile function, which may have any effect.
 *   join_match.c sees to this one.
 *
 * Joins can be stacked.  If one above narrows a scan beneath A, then A may give
 * other keys in a serial order, but only in rows that the one above drops.
 *
 * Keys are known only when the statement has run, so they follow its reads in
 * the log, in a KeysEvent.  A later one replaces it if a cursor runs on.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"

#include "capture/columns.h"
#include "capture/join.h"
#include "capture/join_side.h"
#include "capture/predicate.h"
#include "capture/table.h"
#include "capture/value.h"
#include "hot.h"
#include "log/event.h"

/* A side that exceeds any of these narrows nothing. */
#define MAX_ROWS 10000
#define MAX_KEYS 1000
#define MAX_KEY_BYTES 60000

#define MAX_PAGES_TO_FINISH 8

/* Returns false if the limits are exceeded. */
static bool
add_key(Keys *keys, Datum value)
{
    StringInfo values = &keys->values;
    int start = values->len;

    if (keys->length == -1 && toast_raw_datum_size(value) > MAX_KEY_BYTES)
        return false;
    tail_put_value(values, value, false, keys->byval, keys->length);

    const char *key = values->data + start;
    int size = values->len - start;
    uint32 slot = keys->byval ? murmurhash32((uint32) (value ^ (value >> 32)))
                              : hash_bytes((const unsigned char *) key, size);

    /* A value begins with its size, so one of another size differs at once. */
    for (; keys->slots[slot %= KEY_SLOTS] != 0; slot++)
        if (memcmp(values->data + keys->slots[slot] - 1, key, size) == 0)
        {
            values->len = start;
            return true;
        }
    keys->slots[slot] = (uint16) (start + 1);
    return ++keys->count <= MAX_KEYS && values->len <= MAX_KEY_BYTES;
}

static bool
add_row(Side *side, TupleTableSlot *row)
{
    ListCell *cell;

    foreach(cell, side->keys)
    {
        Keys *keys = lfirst(cell);
        bool isnull;
        Datum value = slot_getattr(row, keys->column, &isnull);

        if (!isnull && !add_key(keys, value))
            return false;
    }
    return ++side->rows <= MAX_ROWS;
}

static void
on_rescan(Datum argument)
{
    WatchedJoin *join = (WatchedJoin *) DatumGetPointer(argument);

    join->rescanned = join->has_run = true;
}

/* The side with the weaker filter would narrow the other only to the keys of a whole table. */
static bool
is_worth_collecting(const Side *side)
{
    const Side *other = &side->join->sides[side == side->join->sides];

    return side->wanted && (side->filter >= other->filter || !other->wanted);
}

static TupleTableSlot *
run_side(PlanState *state)
{
    WatchedNode *top = plan_find_node(state);
    Side *side = (Side *) (top->beneath ? top->beneath : top);
    WatchedJoin *join = side->join;

    Assert(side->state == state);

    /* Registered only now, as a subquery's plan is rescanned before its first pass too. */
    if (unlikely(!join->started))
    {
        RegisterExprContextCallback(join->context, on_rescan, PointerGetDatum(join));
        join->started = true;
    }
    if (unlikely(side->rows == 0) && !is_worth_collecting(side))
        side->keys = NIL;
    if (unlikely(side->keys == NIL))
    {
        /* A scan's own hook stays, and comes here for as long as it does. */
        if (state->ExecProcNodeReal == run_side)
            ExecSetExecProcNode(state, side->node.original);
        return side->node.original(state);
    }
    join->has_run = true;

    TupleTableSlot *row = side->node.original(state);

    if (TupIsNull(row))
        side->ended = true;
    else if (!add_row(side, row))
        side->keys = NIL;
    return row;
}

static Filter
filter_of(const List *conjuncts)
{
    ListCell *cell;

    foreach(cell, conjuncts)
    {
        const Node *test = lfirst(cell);

        if (!IsA(test, NullTest) && !IsA(test, BooleanTest) &&
            !IsA(is_notclause(test) ? (Node *) get_notclausearg(test) : test, Var))
            return FILTER_BY_VALUE;
    }
    return conjuncts ? FILTER_BY_FLAG : FILTER_NONE;
}

static Filter
filter_of_access(const Plan *plan)
{
    switch (nodeTag(plan))
    {
        case T_IndexScan:
            return filter_of(((const IndexScan *) plan)->indexqualorig);
        case T_IndexOnlyScan:
            return filter_of(((const IndexOnlyScan *) plan)->indexqual);
        case T_BitmapHeapScan:
            return filter_of(((const BitmapHeapScan *) plan)->bitmapqualorig);
        case T_CteScan:
        case T_FunctionScan:
        case T_Limit:
        case T_ValuesScan:
            return FILTER_BY_VALUE;
        default:
            return FILTER_NONE;
    }
}

static bool
find_strongest_filter(PlanState *node, Filter *strongest)
{
    Filter of_access = filter_of_access(node->plan);
    Filter of_qual = filter_of(node->plan->qual);

    *strongest = Max(*strongest, Max(of_access, of_qual));
    return *strongest == FILTER_BY_VALUE ||
           planstate_tree_walker(node, find_strongest_filter, strongest);
}

static void
watch_side(WatchedPlan *plan, WatchedJoin *join, Side *side, PlanState *state)
{
    /* These pass columns on in their places, and may take in more rows than they hand up. */
    while (IsA(state, HashState) || IsA(state, SortState) || IsA(state, MaterialState))
        state = outerPlanState(state);
    side->join = join;
    side->state = state;
    find_strongest_filter(state, &side->filter);
    plan_hook_node(plan, state, &side->node, run_side);
}

/* Collect the side's column "from", which the operator sets against the other side's "other". */
static Keys *
add_keys(Side *side, const OpExpr *equality, AttrNumber from, Oid type, const Var *other)
{
    Keys *keys = palloc0(sizeof(Keys));

    keys->side = side;
    keys->column = from;
    keys->term = (TermEntry){.column_type = other->vartype,
                             .value_type = type,
                             .opno = equality->opno,
                             .collation = equality->inputcollid,
                             .column = other->varattno,
                             .kind = TERM_KEYS,
                             .reversed = other != bare_var(linitial(equality->args))};
    value_storage(type, &keys->length, &keys->byval);
    initStringInfo(&keys->values);
    side->keys = lappend(side->keys, keys);
    return keys;
}

static bool
is_equality(Node *node)
{
    const OpExpr *call = (OpExpr *) node;

    /* Between columns of two collations there is none, and comparing them is an error. */
    return IsA(node, OpExpr) && list_length(call->args) == 2 &&
           (OidIsValid(call->inputcollid) || !OidIsValid(exprCollation(linitial(call->args)))) &&
           op_hashjoinable(call->opno, exprType(linitial(call->args)));
}

static List *
conditions_of(const Join *plan)
{
    if (IsA(plan, HashJoin))
        return list_concat_copy(((const HashJoin *) plan)->hashclauses, plan->joinqual);
    if (IsA(plan, MergeJoin))
        return list_concat_copy(((const MergeJoin *) plan)->mergeclauses, plan->joinqual);
    return plan->joinqual;
}

static bool
may_narrow_the_other(const Join *plan, bool is_inner)
{
    if (is_inner && IsA(plan, NestLoop) && ((const NestLoop *) plan)->nestParams)
        return false;
    if (!IS_OUTER_JOIN(plan->jointype))
        return true;
    return plan->jointype != JOIN_FULL &&
           is_inner != (plan->jointype == JOIN_LEFT || plan->jointype == JOIN_ANTI);
}

OCCASIONAL WatchedJoin *
join_watch(WatchedPlan *plan, PlanState *node, bool in_correlated_subplan)
{
    const Join *planned = (const Join *) node->plan;
    WatchedJoin *join = palloc0(sizeof(WatchedJoin));
    ListCell *cell;

    foreach(cell, conditions_of(planned))
    {
        const OpExpr *equality = lfirst(cell);

        for (int i = 0; i < 2 && is_equality(lfirst(cell)); i++)
        {
            const Var *from = bare_var(list_nth(equality->args, i));
            const Var *other = bare_var(list_nth(equality->args, !i));

            if (from && other && from->varno != other->varno &&
                may_narrow_the_other(planned, from->varno == INNER_VAR))
                add_keys(&join->sides[from->varno == INNER_VAR], equality, from->varattno,
                         from->vartype, other);
        }
    }
    if ((!join->sides[0].keys && !join->sides[1].keys) ||
        contain_volatile_functions((Node *) planned->joinqual))
        return NULL;
    join->context = node->ps_ExprContext;
    join->in_correlated_subplan = in_correlated_subplan;

    /* Both, since either may be the only one to run before the first rescan. */
    watch_side(plan, join, &join->sides[0], outerPlanState(node));
    watch_side(plan, join, &join->sides[1], innerPlanState(node));
    plan->joins = lappend(plan->joins, join);
    return join;
}

/* The planner makes a join of "column IN (SELECT ...)", but not in a policy. */
Keys *
join_watch_subquery(WatchedPlan *plan, Node *conjunct)
{
    const SubPlan *subplan = (SubPlan *) conjunct;

    if (!IsA(conjunct, SubPlan) || subplan->subLinkType != ANY_SUBLINK ||
        !is_equality(subplan->testexpr))
        return NULL;

    const OpExpr *equality = (OpExpr *) subplan->testexpr;
    const Var *column = bare_var(linitial(equality->args));
    const Param *key = (Param *) without_relabeling(lsecond(equality->args));
    PlanState *state = list_nth(plan->estate->es_subplanstates, subplan->plan_id - 1);
    ListCell *cell;

    if (!column || column->varattno <= 0 || !IsA(key, Param) ||
        key->paramid != linitial_int(subplan->paramIds))
        return NULL;

    /* The scans of a table's partitions share one plan for the subquery. */
    foreach(cell, plan->joins)
    {
        WatchedJoin *join = lfirst(cell);

        if (join->subquery == subplan->plan_id)
            return linitial(join->sides[0].keys);
    }

    /* If its nodes are hooked already, this hook could not go beneath theirs. */
    if (bms_is_member(subplan->plan_id, plan->visited_subplans))
        return NULL;

    WatchedJoin *join = palloc0(sizeof(WatchedJoin));

    join->subquery = subplan->plan_id;
    join->started = join->rescanned = true;
    watch_side(plan, join, &join->sides[0], state);
    plan->joins = lappend(plan->joins, join);
    return add_keys(&join->sides[0], equality, 1, key->paramtype, column);
}

/* Is it a scan of a small table, whose rows can be asked for at any time and to no effect? */
static bool
may_be_finished(PlanState *state)
{
    ScanState *scan = (ScanState *) state;

    if (IsA(state, IndexScanState) ? ((IndexScanState *) state)->iss_NumOrderByKeys > 0
        : IsA(state, IndexOnlyScanState)
            ? ((IndexOnlyScanState *) state)->ioss_NumOrderByKeys > 0
            : !IsA(state, SeqScanState) && !IsA(state, BitmapHeapScanState))
        return false;
    return !state->instrument && table_is_recorded(scan->ss_currentRelation->rd_rel) &&
           predicate_is_harmless(scan) &&
           RelationGetNumberOfBlocks(scan->ss_currentRelation) <= MAX_PAGES_TO_FINISH;
}

OCCASIONAL void
join_finish_sides(WatchedPlan *plan)
{
    const EState *estate = plan->estate;
    ListCell *cell;

    /* SSI would count the read.  A cursor that scrolls, or a CTE that writes, may need the rows. */
    if (IsolationIsSerializable() || (estate->es_top_eflags & EXEC_FLAG_REWIND) ||
        estate->es_auxmodifytables || !ScanDirectionIsForward(estate->es_direction))
        return;

    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

    foreach(cell, plan->joins)
    {
        const WatchedJoin *join = lfirst(cell);
        const Side *side = &join->sides[join->sides[1].filter > join->sides[0].filter];

        if (!join->started || join->subquery || join->sides[0].filter == join->sides[1].filter ||
            !side->keys || !side->wanted || side->ended || !may_be_finished(side->state))
            continue;
        while (side->keys && !side->ended)
            ExecProcNode(side->state);
    }
    MemoryContextSwitchTo(caller);
}

static bool
has_all_keys(const Side *side)
{
    return side->keys && side->ended &&
           (!side->join->rescanned || bms_is_empty(side->state->plan->extParam));
}

/* Either choice is sound.  The side with fewer keys is the likelier to be the selective one. */
static const Side *
choose_side(const WatchedJoin *join)
{
    const Side *outer = &join->sides[0];
    const Side *inner = &join->sides[1];

    if (!has_all_keys(outer) || !has_all_keys(inner))
        return has_all_keys(outer) ? outer : has_all_keys(inner) ? inner : NULL;

    int excess = ((Keys *) linitial(outer->keys))->count - ((Keys *) linitial(inner->keys))->count;

    if (excess == 0)
        return outer->state->plan->plan_rows < inner->state->plan->plan_rows ? outer : inner;
    return excess < 0 ? outer : inner;
}

OCCASIONAL bool
join_choose_sides(WatchedPlan *plan, bool failed)
{
    bool changed = false;
    ListCell *cell;

    foreach(cell, plan->joins)
    {
        WatchedJoin *join = lfirst(cell);

        /* A recheck runs a copy of the subquery, with other parameters and no hooks. */
        bool unseen = plan->statement.rechecked && join->in_correlated_subplan;

        if (!join->has_run && !unseen && !(failed && plan->stopped_early))
            continue;

        /* A cursor's keys are logged after its first fetch and its last, not after each. */
        bool is_midway = plan->stopped_early && join->has_chosen;

        changed |= join->chosen != NULL;
        join->chosen = failed || unseen || is_midway ? NULL : choose_side(join);
        changed |= join->chosen != NULL;
        join->has_chosen = true;
        join->has_run = false;
    }
    return changed;
}

/*
 * A predicate is evaluated after its statement is gone, on row versions that the
 * scan never met.  So each conjunct is *bound*: its parameters, and the calls that
 * analysis could not repeat, are replaced by their values.  A conjunct that cannot
 * be bound is widened to true, which can add edges but never lose one.
 *
 * Binding must not change what the statement does.  It never runs a subquery or
 * a user's function, and takes their values only once the executor has them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/columns.h"
#include "capture/predicate.h"
#include "capture/value.h"
#include "hot.h"
#include "log/event.h"
#include "log/tree.h"

typedef struct Binding
{
    ExprContext *context;
    List *index_columns; /* what INDEX_VAR stands for */
    const Calls *calls;
    bool blanket;
    bool failed;
    bool incomplete; /* the executor has yet to run a subquery or make a call */
} Binding;

typedef struct ColumnSearch
{
    List *index_columns;
    Bitmapset *columns;
} ColumnSearch;

/* A scan's conjuncts come in several lists, which it would be a waste to join. */
typedef struct Conjuncts
{
    List *of_index;
    List *filter;
    List *implied; /* by a partial index */
} Conjuncts;

static Node *bind_node(Node *node, Binding *binding);

/* The planner leaves out the conditions that a partial index implies. */
static List *
index_predicate(Relation index)
{
    bool is_whole =
        !index || (HeapTupleHasNulls(index->rd_indextuple) &&
                   att_isnull(Anum_pg_index_indpred - 1, index->rd_indextuple->t_data->t_bits));

    return likely(is_whole) ? NIL : RelationGetIndexPredicate(index);
}

static Conjuncts
conjuncts_of(ScanState *scan)
{
    Plan *plan = scan->ps.plan;

    switch (USUALLY(nodeTag(plan), T_IndexScan))
    {
        case T_IndexScan:
            return (Conjuncts){((IndexScan *) plan)->indexqualorig, plan->qual,
                               index_predicate(((IndexScanState *) scan)->iss_RelationDesc)};
        case T_IndexOnlyScan:
            return (Conjuncts){((IndexOnlyScan *) plan)->recheckqual, plan->qual,
                               index_predicate(((IndexOnlyScanState *) scan)->ioss_RelationDesc)};
        case T_BitmapHeapScan:
            return (Conjuncts){((BitmapHeapScan *) plan)->bitmapqualorig, plan->qual};
        default:
            return (Conjuncts){.filter = plan->qual};
    }
}

static List *
index_columns_of(const ScanState *scan)
{
    const Plan *plan = scan->ps.plan;

    return unlikely(IsA(plan, IndexOnlyScan)) ? ((const IndexOnlyScan *) plan)->indextlist : NIL;
}

static Node *
resolve_index_var(Node *node, List *index_columns)
{
    if (unlikely(index_columns != NIL) && IsA(node, Var) && ((Var *) node)->varno == INDEX_VAR)
        return (Node *) list_nth_node(TargetEntry, index_columns, ((Var *) node)->varattno - 1)
            ->expr;
    return node;
}

static Node *
give_up(Node *node, Binding *binding)
{
    binding->failed = true;
    return node;
}

/* Returns false if the parameter's value cannot be had now. */
static bool
fetch_parameter(const Param *parameter, Binding *binding, NullableDatum *value)
{
    if (unlikely(parameter->paramkind == PARAM_EXEC) && !binding->blanket)
    {
        const ParamExecData *slot = &binding->context->ecxt_param_exec_vals[parameter->paramid];

        *value = (NullableDatum){slot->value, slot->isnull};
        binding->incomplete |= slot->execPlan != NULL;
        return !slot->execPlan;
    }
    return value_of_parameter(parameter, binding->context->ecxt_param_list_info, value);
}

static Node *
bind_parameter(Node *parameter, Binding *binding)
{
    NullableDatum value;

    return fetch_parameter((Param *) parameter, binding, &value)
               ? (Node *) value_make(parameter, value.value, value.isnull)
               : give_up(parameter, binding);
}

/* The executor's own value for a call comes first.  Only a harmless one is made here. */
static Node *
bind_call(Node *node, Binding *binding)
{
    const WatchedCall *call = calls_find(binding->calls, node);

    if (call && call->varied)
        return give_up(node, binding);
    if (call && call->value)
        return (Node *) call->value;
    binding->incomplete |= call != NULL;
    node = expression_tree_mutator(node, bind_node, binding);
    if (binding->failed || !call_is_harmless(node))
        return node;

    Const *value = call_evaluate(node, binding->context);

    return value ? (Node *) value : give_up(node, binding);
}

/* A copy in which the table's columns have varno 1, and no parameter is left. */
static Node *
bind_node(Node *node, Binding *binding)
{
    if (!node)
        return NULL;
    node = resolve_index_var(node, binding->index_columns);
    switch (nodeTag(node))
    {
        case T_Const:
            return node;
        case T_Var:
        {
            const Var *var = (Var *) node;

            if (var->varattno <= 0)
                return give_up(node, binding);
            return (Node *) makeVar(1, var->varattno, var->vartype, var->vartypmod, var->varcollid,
                                    0);
        }
        case T_Param:
            return bind_parameter(node, binding);
        case T_SubPlan:
        case T_CurrentOfExpr:
            return give_up(node, binding);
        default:
            return bind_call(node, binding);
    }
}

/* The type of a constant or parameter under any binary-compatible casts, else InvalidOid. */
static Oid
bare_value(Node *node, Binding *binding, NullableDatum *value)
{
    node = without_relabeling(node);
    if (IsA(node, Param))
        return fetch_parameter((Param *) node, binding, value) ? ((Param *) node)->paramtype
                                                               : InvalidOid;
    if (unlikely(!IsA(node, Const)))
        return InvalidOid;
    *value = (NullableDatum){((Const *) node)->constvalue, ((Const *) node)->constisnull};
    return ((Const *) node)->consttype;
}

static void
put_entry(StringInfo tail, TermKind kind)
{
    TermEntry entry = {.kind = kind};

    tail_put(tail, &entry, sizeof(entry));
}

/* The usual conjunct, column operator value, needs no tree and no binding. */
static bool
put_comparison(StringInfo tail, Node *conjunct, Binding *binding)
{
    const OpExpr *call = (OpExpr *) conjunct;

    if (unlikely(!IsA(conjunct, OpExpr) || list_length(call->args) != 2))
        return false;

    bool reversed = bare_var(linitial(call->args)) == NULL;
    Node *operand = without_relabeling(list_nth(call->args, reversed ? 1 : 0));
    const Var *column = bare_var(resolve_index_var(operand, binding->index_columns));
    NullableDatum value;

    /* Between two collations there is none.  As an expression, the error for that is caught. */
    if (unlikely(!column || column->varattno <= 0 || (column->varcollid && !call->inputcollid)))
        return false;

    Oid type = bare_value(list_nth(call->args, reversed ? 0 : 1), binding, &value);

    if (unlikely(!OidIsValid(type) || value.isnull))
        return false;

    TermEntry entry = {.column_type = column->vartype,
                       .value_type = type,
                       .opno = call->opno,
                       .collation = call->inputcollid,
                       .column = column->varattno,
                       .kind = TERM_COMPARISON,
                       .reversed = reversed};

    tail_put(tail, &entry, sizeof(entry));
    value_put(tail, type, value.value, false);
    return true;
}

/* Unlike columns_add(), this counts ctid: a condition on it turns on the version. */
static bool
collect_columns(Node *node, ColumnSearch *search)
{
    if (!node)
        return false;
    node = resolve_index_var(node, search->index_columns);
    if (IsA(node, Var))
        search->columns =
            bms_add_member(search->columns, Max(((Var *) node)->varattno, ANY_COLUMN));
    return expression_tree_walker(node, collect_columns, search);
}

static Bitmapset *
columns_of(Node *conjunct, List *index_columns)
{
    ColumnSearch search = {index_columns, NULL};

    collect_columns(conjunct, &search);
    return search.columns;
}

static UNUSUAL void
put_widened(StringInfo tail, const Bitmapset *columns)
{
    put_entry(tail, TERM_WIDENED);
    tail_put_columns(tail, columns);
}

static OCCASIONAL void
put_expression(StringInfo tail, Node *conjunct, Binding *binding)
{
    binding->failed = false;

    Node *bound = bind_node(conjunct, binding);

    if (binding->failed)
        put_widened(tail, columns_of(conjunct, binding->index_columns));
    else if (!put_comparison(tail, bound, binding))
    {
        put_entry(tail, TERM_EXPRESSION);
        tail_put_tree(tail, bound);
    }
}

static USUAL void
put_conjuncts(StringInfo tail, List *conjuncts, Binding *binding)
{
    ListCell *cell;

    foreach(cell, conjuncts)
        if (unlikely(!put_comparison(tail, lfirst(cell), binding)))
            put_expression(tail, lfirst(cell), binding);
}

bool
predicate_put(StringInfo tail, ScanState *scan, const Calls *calls, bool blanket)
{
    Binding binding = {scan->ps.ps_ExprContext, index_columns_of(scan), calls, blanket};
    Conjuncts conjuncts = conjuncts_of(scan);

    put_conjuncts(tail, conjuncts.of_index, &binding);
    if (unlikely(conjuncts.filter))
        put_conjuncts(tail, conjuncts.filter, &binding);
    if (unlikely(conjuncts.implied))
        put_conjuncts(tail, conjuncts.implied, &binding);

    /* These choose rows by where they lie, which any update changes. */
    if (IsA(scan, SampleScanState) || IsA(scan, TidScanState) || IsA(scan, TidRangeScanState))
        put_widened(tail, bms_make_singleton(ANY_COLUMN));
    return !binding.incomplete;
}

static bool
may_fail(Oid function, Oid collation, const List *operands)
{
    return function >= FirstGenbkiObjectId || !get_func_leakproof(function) ||
           (!OidIsValid(collation) && OidIsValid(exprCollation(linitial(operands))));
}

static bool
may_have_effect(Node *node, ParamListInfo parameters)
{
    const OpExpr *call = (OpExpr *) node;
    const ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) node;
    NullableDatum unused;

    if (!node)
        return false;
    switch (nodeTag(node))
    {
        case T_Param:
            return !value_of_parameter((Param *) node, parameters, &unused);
        case T_OpExpr:
            if (may_fail(call->opfuncid, call->inputcollid, call->args))
                return true;
            break;
        case T_ScalarArrayOpExpr:
            if (may_fail(list->opfuncid, list->inputcollid, list->args))
                return true;
            break;
        case T_BoolExpr:
        case T_Const:
        case T_List:
        case T_NullTest:
        case T_RelabelType:
        case T_TargetEntry:
        case T_Var:
            break;
        default:
            return true;
    }
    return expression_tree_walker(node, may_have_effect, parameters);
}

OCCASIONAL bool
predicate_is_harmless(ScanState *scan)
{
    Conjuncts conjuncts = conjuncts_of(scan);

    return !may_have_effect(
        (Node *) list_make3(conjuncts.of_index, conjuncts.filter, scan->ps.plan->targetlist),
        scan->ps.state->es_param_list_info);
}

static bool
has_executor_parameter(Node *node, void *unused)
{
    if (!node)
        return false;
    if (IsA(node, Param))
        return ((Param *) node)->paramkind == PARAM_EXEC;
    return expression_tree_walker(node, has_executor_parameter, NULL);
}

OCCASIONAL Bitmapset *
predicate_join_columns(ScanState *scan)
{
    Conjuncts conjuncts = conjuncts_of(scan);
    Bitmapset *columns = NULL;
    ListCell *cell;

    foreach(cell,
            list_concat(list_concat_copy(conjuncts.of_index, conjuncts.filter), conjuncts.implied))
        if (has_executor_parameter(lfirst(cell), NULL))
            columns = bms_join(columns, columns_of(lfirst(cell), index_columns_of(scan)));
    return columns;
}

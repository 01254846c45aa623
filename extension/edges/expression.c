#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "edges/expression.h"
#include "history/shape.h"
#include "history/shield.h"

void
expression_reset(void)
{
    MemoryContext caller = MemoryContextSwitchTo(history_memory);

    history->evaluation = CreateStandaloneExprContext();
    MemoryContextSwitchTo(caller);
}

void
expression_free_values(void)
{
    ResetExprContext(history->evaluation);
}

static bool
is_unsafe_function(Oid function, void *unused)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(tuple))
        return true;

    Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(tuple);
    bool safe = proc->provolatile == PROVOLATILE_IMMUTABLE && !proc->proretset &&
                (proc->prolang == INTERNALlanguageId || proc->prolang == ClanguageId);

    ReleaseSysCache(tuple);
    return !safe;
}

/* Only the kinds of node that run nothing but the functions they name. */
static bool
is_unsafe(Node *node, void *unused)
{
    if (!node)
        return false;
    switch (nodeTag(node))
    {
        case T_ArrayCoerceExpr:
        case T_ArrayExpr:
        case T_BoolExpr:
        case T_BooleanTest:
        case T_CaseExpr:
        case T_CaseTestExpr:
        case T_CaseWhen:
        case T_CoalesceExpr:
        case T_CoerceViaIO:
        case T_Const:
        case T_DistinctExpr:
        case T_FieldSelect:
        case T_FuncExpr:
        case T_List:
        case T_MinMaxExpr:
        case T_NullIfExpr:
        case T_NullTest:
        case T_OpExpr:
        case T_RelabelType:
        case T_RowCompareExpr:
        case T_ScalarArrayOpExpr:
        case T_SubscriptingRef:
        case T_Var:
            return check_functions_in_node(node, is_unsafe_function, NULL) ||
                   expression_tree_walker(node, is_unsafe, NULL);
        default:
            return true;
    }
}

static void
prepare_comparison(void *argument)
{
    Comparison *op = argument;
    Oid function = get_opcode(op->opno);
    Oid hash[2];

    if (is_unsafe_function(function, NULL) || !func_strict(function))
        return;
    fmgr_info_cxt(function, &op->function, history_memory);
    op->never_fails = get_func_leakproof(function);

    /* Types whose equality can fail, such as arrays, may have no hash for their elements. */
    Oid left;
    Oid right;

    op_input_types(op->opno, &left, &right);
    op->hashable = op_hashjoinable(op->opno, left) && !IsPolymorphicType(left) &&
                   left != RECORDOID && get_op_hash_functions(op->opno, &hash[0], &hash[1]) &&
                   !is_unsafe_function(hash[0], NULL) && !is_unsafe_function(hash[1], NULL);
    for (int i = 0; op->hashable && i < 2; i++)
        fmgr_info_cxt(hash[i], &op->hash[i], history_memory);
    op->usable = true;
}

const Comparison *
comparison_for(Oid opno)
{
    Comparison *op = map_get(&history->comparisons, opno, 0);

    if (!op)
    {
        op = keep(Comparison);
        op->opno = opno;
        if (!shielded(prepare_comparison, op))
            op->usable = op->hashable = false;
        *map_slot(&history->comparisons, opno, 0) = op;
    }
    return op;
}

typedef struct Call
{
    const Comparison *op;
    Oid collation;
    Datum left;
    Datum right;
    bool result;
} Call;

static void
call(void *argument)
{
    Call *c = argument;

    c->result = DatumGetBool(FunctionCall2Coll(unconstify(FmgrInfo *, &c->op->function),
                                               c->collation, c->left, c->right));
}

/* A collation that has been dropped makes even a leakproof function fail. */
static bool
is_permanent(Oid collation)
{
    return collation < FirstNormalObjectId;
}

bool
comparison_call(const Comparison *op, Oid collation, Datum left, Datum right, bool *result)
{
    Call c = {op, collation, left, right, false};

    if (!op->usable)
        return false;

    MemoryContext caller = MemoryContextSwitchTo(history->evaluation->ecxt_per_tuple_memory);
    bool known = true;

    if (op->never_fails && is_permanent(collation))
        call(&c);
    else
        known = shielded(call, &c);
    MemoryContextSwitchTo(caller);
    *result = c.result;
    return known;
}

uint32
comparison_hash(const FmgrInfo *hash, Oid collation, Datum value)
{
    if (!is_permanent(collation))
        return 0;

    MemoryContext caller = MemoryContextSwitchTo(history->evaluation->ecxt_per_tuple_memory);
    uint32 result =
        DatumGetUInt32(FunctionCall1Coll(unconstify(FmgrInfo *, hash), collation, value));

    MemoryContextSwitchTo(caller);
    return result;
}

static void
prepare_expression(void *argument)
{
    Expression *expression = argument;

    if (is_unsafe((Node *) expression->tree, NULL))
        return;
    fix_opfuncids((Node *) expression->tree);
    expression->state = ExecInitExpr(expression->tree, NULL);
}

Expression *
expression_compile(Expr *tree)
{
    MemoryContext caller = MemoryContextSwitchTo(history_memory);
    Expression *expression = keep(Expression);

    expression->tree = tree;
    expression->columns = pull_var_clause((Node *) tree, 0);
    shielded(prepare_expression, expression);
    MemoryContextSwitchTo(caller);
    return expression;
}

typedef struct Evaluation
{
    ExprState *state;
    Datum value;
    bool isnull;
} Evaluation;

static void
evaluate(void *argument)
{
    Evaluation *e = argument;

    e->value = ExecEvalExprSwitchContext(e->state, history->evaluation, &e->isnull);
}

bool
expression_evaluate(const Expression *expression, const Image *image, Datum *value, bool *isnull)
{
    Evaluation e = {expression->state, 0, true};

    if (!expression->state || !image->tuple)
        return false;
    foreach_ptr(const Var, var, expression->columns)
        if (!image_has_column(image, var->varattno, var->vartype))
            return false;
    history->evaluation->ecxt_scantuple = image_slot(image);

    bool known = shielded(evaluate, &e);

    *value = e.value;
    *isnull = e.isnull;
    return known;
}

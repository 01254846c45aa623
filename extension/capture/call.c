/*
 * Capture must not run a user's function: it may write, wait or fail, and the
 * executor might never have called it.  So capture looks on.  In the scan's
 * compiled predicate, it puts a wrapper in place of each call that takes no
 * column, and keeps the value that the executor got.  Whatever such a function
 * reads from tables is recorded as a nested statement, with edges of its own.
 *
 * A stable function should give one value throughout a statement.  The wrapper
 * checks that, since nothing else does.  A call that gave two values, or was
 * never made, has no value here.  Code compiled by JIT goes past the wrapper.
 *
 * A scan that finds no row may never call now() either, and yet a later row is
 * judged by it.  So capture does run a few built-in functions itself.  They call
 * no other function, read no table, and hold nothing that an error would have to
 * release, which is why their errors can be dropped without a subtransaction.
 */
#include "postgres.h"

#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "executor/execExpr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/call.h"
#include "capture/columns.h"
#include "capture/value.h"
#include "hot.h"

/* One of the places where a call stands in a compiled predicate. */
typedef struct Wrapper
{
    FmgrInfo info; /* first, so that run_call() finds the rest */
    PGFunction original;
    Calls *calls;
    WatchedCall *call;
} Wrapper;

static bool
is_time(Oid type)
{
    return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID ||
           type == INTERVALOID || type == TIMEOID || type == TIMETZOID;
}

static bool
is_number(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT8OID;
}

/*
 * A built-in function that makes a time or a number out of times, numbers and
 * the names of units and zones.  Those that take no time must be immutable, as
 * is the cast that a generic plan leaves in $1 * interval '1 day'.
 */
static bool
is_calendar(Oid function)
{
    if (function == F_NOW || function == F_TRANSACTION_TIMESTAMP ||
        function == F_STATEMENT_TIMESTAMP)
        return true;
    if (!OidIsValid(function) || function >= FirstGenbkiObjectId)
        return false;

    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(tuple);
    bool takes_time = false;
    bool fits = proc->prolang == INTERNALlanguageId && proc->provolatile != PROVOLATILE_VOLATILE;

    for (int i = 0; i < proc->pronargs; i++)
    {
        Oid type = proc->proargtypes.values[i];

        takes_time |= is_time(type);
        fits &= is_time(type) || is_number(type) || type == TEXTOID;
    }
    fits &= takes_time || proc->provolatile == PROVOLATILE_IMMUTABLE;
    fits &= is_time(proc->prorettype) || proc->prorettype == FLOAT8OID ||
            (takes_time && proc->prorettype == NUMERICOID);
    ReleaseSysCache(tuple);
    return fits;
}

/* InvalidOid unless the node is a call of a function or an operator. */
static Oid
function_of(const Node *node)
{
    return IsA(node, FuncExpr) ? ((const FuncExpr *) node)->funcid
           : IsA(node, OpExpr) ? ((const OpExpr *) node)->opfuncid
                               : InvalidOid;
}

static bool
is_not_constant(Node *node, void *unused)
{
    return !IsA(without_relabeling(node), Const);
}

bool
call_is_harmless(const Node *expression)
{
    Oid function = function_of(expression);

    /* current_schema may create the session's temporary schema. */
    if (IsA(expression, SQLValueFunction))
        return ((const SQLValueFunction *) expression)->op != SVFOP_CURRENT_SCHEMA;
    if (!OidIsValid(function))
        return false;

    List *arguments = IsA(expression, FuncExpr) ? ((const FuncExpr *) expression)->args
                                                : ((const OpExpr *) expression)->args;

    return !expression_tree_walker((Node *) arguments, is_not_constant, NULL) &&
           (function == F_CURRENT_SETTING_TEXT || function == F_CURRENT_SETTING_TEXT_BOOL ||
            is_calendar(function));
}

Const *
call_evaluate(Node *expression, ExprContext *context)
{
    MemoryContext memory = CurrentMemoryContext;
    uint32 held = InterruptHoldoffCount;
    Const *volatile value = NULL;

    /* So that the only errors are the call's own, and a cancel is not lost with them. */
    HOLD_INTERRUPTS();
    PG_TRY();
    {
        bool isnull;
        Datum datum = ExecEvalExpr(ExecInitExpr((Expr *) expression, NULL), context, &isnull);

        value = value_make(expression, datum, isnull);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        FlushErrorState();
    }
    PG_END_TRY();
    InterruptHoldoffCount = held;
    return value;
}

static bool
is_same_value(const Const *known, Datum value, bool isnull)
{
    if (known->constisnull || isnull)
        return known->constisnull == isnull;
    return datum_image_eq(known->constvalue, value, known->constbyval, known->constlen);
}

static Datum
run_call(PG_FUNCTION_ARGS)
{
    const Wrapper *wrapper = (Wrapper *) fcinfo->flinfo;
    WatchedCall *call = wrapper->call;
    Datum result = wrapper->original(fcinfo);

    if (unlikely(!call->value))
    {
        MemoryContext caller = MemoryContextSwitchTo(wrapper->info.fn_mcxt);
        Const *value = value_make(call->expression, result, fcinfo->isnull);

        if (!value->constisnull)
            value->constvalue = datumCopy(value->constvalue, value->constbyval, value->constlen);
        call->value = value;
        wrapper->calls->learned = true;
        MemoryContextSwitchTo(caller);
    }
    else if (!call->varied && unlikely(!is_same_value(call->value, result, fcinfo->isnull)))
        call->varied = wrapper->calls->varied = true;
    return result;
}

/* Can its value change from row to row, or from pass to pass? */
static bool
has_input(Node *node, void *unused)
{
    if (!node)
        return false;
    if (IsA(node, Param))
        return ((Param *) node)->paramkind != PARAM_EXTERN;
    return IsA(node, Var) || IsA(node, SubPlan) || IsA(node, CaseTestExpr) ||
           IsA(node, CoerceToDomainValue) || expression_tree_walker(node, has_input, NULL);
}

static bool
calls_more_than_calendar(Node *node, void *unused)
{
    if (!node)
        return false;
    return IsA(node, CoerceViaIO) ||
           (OidIsValid(function_of(node)) && !is_calendar(function_of(node))) ||
           expression_tree_walker(node, calls_more_than_calendar, NULL);
}

/* Analysis can work out what is built in and immutable.  A record's type is known only here. */
static bool
is_worth_watching(Node *node)
{
    Oid function = function_of(node);

    return (OidIsValid(function) || IsA(node, CoerceViaIO)) && !has_input(node, NULL) &&
           calls_more_than_calendar(node, NULL) &&
           (function >= FirstGenbkiObjectId || contain_mutable_functions(node)) &&
           !contain_volatile_functions(node) && get_typtype(exprType(node)) != TYPTYPE_PSEUDO;
}

static OCCASIONAL void
watch_steps(Calls *calls, ExprState *state)
{
    for (int i = 0; i < state->steps_len; i++)
    {
        ExprEvalStep *step = &state->steps[i];
        ExprEvalOp op = ExecEvalStepOp(state, step);
        bool is_function = op >= EEOP_FUNCEXPR && op <= EEOP_FUNCEXPR_STRICT_FUSAGE;

        if (!is_function && op != EEOP_IOCOERCE)
            continue;

        FunctionCallInfo fcinfo =
            is_function ? step->d.func.fcinfo_data : step->d.iocoerce.fcinfo_data_in;
        Node *expression = fcinfo->flinfo->fn_expr;

        if (!expression || !is_worth_watching(expression))
            continue;

        WatchedCall *call = calls_find(calls, expression);
        Wrapper *wrapper = palloc(sizeof(Wrapper));

        if (!call)
        {
            call = palloc0(sizeof(WatchedCall));
            call->expression = expression;
            calls->watched = lappend(calls->watched, call);
        }
        Assert(fcinfo->flinfo->fn_extra == NULL);
        *wrapper = (Wrapper){*fcinfo->flinfo, fcinfo->flinfo->fn_addr, calls, call};
        fcinfo->flinfo = &wrapper->info;
        *(is_function ? &step->d.func.fn_addr : &wrapper->info.fn_addr) = run_call;
    }
}

/* Nearly every conjunct compares columns, constants and parameters, and has no call to watch. */
static bool
is_plain(Node *node)
{
    ListCell *cell;

    if (!IsA(node, OpExpr))
        return IsA(node, Var) || IsA(node, Param) || IsA(node, Const);
    foreach(cell, ((OpExpr *) node)->args)
    {
        const Node *operand = without_relabeling(lfirst(cell));

        if (!IsA(operand, Var) && !IsA(operand, Param) && !IsA(operand, Const))
            return false;
    }
    return bare_var(linitial(((OpExpr *) node)->args)) || bare_var(llast(((OpExpr *) node)->args));
}

static void
watch_index_keys(Calls *calls, const IndexRuntimeKeyInfo *keys, int count)
{
    for (int i = 0; i < count; i++)
        if (unlikely(!is_plain((Node *) keys[i].key_expr->expr)))
            watch_steps(calls, keys[i].key_expr);
}

static OCCASIONAL bool
watch_bitmap(PlanState *node, void *calls)
{
    const BitmapIndexScanState *scan = (BitmapIndexScanState *) node;

    if (!IsA(node, BitmapIndexScanState))
        return (IsA(node, BitmapAndState) || IsA(node, BitmapOrState)) &&
               planstate_tree_walker(node, watch_bitmap, calls);
    watch_index_keys(calls, scan->biss_RuntimeKeys, scan->biss_NumRuntimeKeys);
    for (int i = 0; i < scan->biss_NumArrayKeys; i++)
        watch_steps(calls, scan->biss_ArrayKeys[i].array_expr);
    return false;
}

void
calls_watch(Calls *calls, ScanState *scan)
{
    const IndexScanState *index = (IndexScanState *) scan;
    const IndexOnlyScanState *only = (IndexOnlyScanState *) scan;
    ListCell *cell;

    if (likely(IsA(scan, IndexScanState)))
        watch_index_keys(calls, index->iss_RuntimeKeys, index->iss_NumRuntimeKeys);
    else if (IsA(scan, IndexOnlyScanState))
        watch_index_keys(calls, only->ioss_RuntimeKeys, only->ioss_NumRuntimeKeys);
    else if (IsA(scan, BitmapHeapScanState))
        watch_bitmap(outerPlanState(scan), calls);
    foreach(cell, scan->ps.plan->qual)
        if (unlikely(!is_plain(lfirst(cell))))
        {
            watch_steps(calls, scan->ps.qual);
            break;
        }
}

WatchedCall *
calls_find(const Calls *calls, const Node *expression)
{
    ListCell *cell;

    foreach(cell, calls->watched)
        if (equal(((WatchedCall *) lfirst(cell))->expression, expression))
            return lfirst(cell);
    return NULL;
}

#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"

#include "compat.h"
#include "edges/choice.h"
#include "history/shield.h"

static const Var *
as_column(Node *node)
{
    while (IsA(node, RelabelType))
        node = (Node *) ((RelabelType *) node)->arg;
    return IsA(node, Var) ? (const Var *) node : NULL;
}

static void
take_array(Choice *choice, ArrayType *array)
{
    ArrayIterator elements = array_create_iterator(array, 0, NULL);
    Datum value;
    bool isnull;

    choice->value_type = ARR_ELEMTYPE(array);
    choice->values = palloc((ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) + 1) * sizeof(Datum));
    while (array_iterate(elements, &value, &isnull))
        if (!isnull)
            choice->values[choice->count++] = value;
    array_free_iterator(elements);
}

/* Returns false, having taken none, unless all are literals. */
static bool
take_literals(Choice *choice, List *items)
{
    ListCell *cell;

    foreach(cell, items)
        if (!IsA(lfirst(cell), Const))
            return false;
    choice->values = palloc((list_length(items) + 1) * sizeof(Datum));
    foreach_ptr(const Const, item, items)
    {
        choice->value_type = item->consttype;
        if (!item->constisnull)
            choice->values[choice->count++] = item->constvalue;
    }
    return true;
}

static bool
take_operand(Choice *choice, Node *operand)
{
    if (!choice->is_list)
        return take_literals(choice, list_make1(operand));
    if (IsA(operand, ArrayExpr) && !((ArrayExpr *) operand)->multidims)
        return take_literals(choice, ((ArrayExpr *) operand)->elements);
    if (IsA(operand, Const) && !((Const *) operand)->constisnull)
        take_array(choice, DatumGetArrayTypeP(((Const *) operand)->constvalue));
    return IsA(operand, Const);
}

static void
work_out(void *argument)
{
    Node **operand = argument;

    *operand = (Node *) evaluate_expr((Expr *) *operand, exprType(*operand), exprTypmod(*operand),
                                      exprCollation(*operand));
}

Choice *
choice_of(Expr *tree, bool may_run)
{
    const OpExpr *one = (OpExpr *) tree;
    const ScalarArrayOpExpr *any = (ScalarArrayOpExpr *) tree;
    bool is_list = IsA(any, ScalarArrayOpExpr) && any->useOr;
    List *operands = is_list ? any->args : IsA(one, OpExpr) ? one->args : NIL;

    if (list_length(operands) != 2)
        return NULL;

    bool reversed = !is_list && as_column(lsecond(operands));
    Node *operand = list_nth(operands, !reversed);
    Choice choice = {
        as_column(list_nth(operands, reversed)), comparison_for(is_list ? any->opno : one->opno),
        is_list ? any->inputcollid : one->inputcollid, .reversed = reversed, .is_list = is_list};

    /* An operator's types last as long as it does, but a polymorphic one's may be gone. */
    if (!choice.column || !(is_list ? choice.op->hashable : choice.op->usable))
        return NULL;

    /* Between two collations there is none, and even a leakproof operator fails. */
    if (choice.column->varcollid && !choice.collation)
        return NULL;
    if (!take_operand(&choice, operand) && may_run && !contain_var_clause(operand) &&
        shielded(work_out, &operand))
        take_operand(&choice, operand);
    return choice.count > 0 ? memcpy(palloc(sizeof(Choice)), &choice, sizeof(Choice)) : NULL;
}

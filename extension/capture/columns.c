#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "capture/columns.h"
#include "hot.h"
#include "log/event.h"

typedef struct Collector
{
    int varno;
    Bitmapset *columns;
} Collector;

static USUAL bool
visit(Node *node, Collector *collector)
{
    if (unlikely(!node || !IsA(node, Var)))
        return node && !IsA(node, Const) && !IsA(node, Param) &&
               expression_tree_walker(node, visit, collector);

    const Var *var = (Var *) node;

    if (unlikely(var->varno != collector->varno))
        return false;
    if (likely(var->varattno > 0))
        collector->columns = bms_add_member(collector->columns, var->varattno);
    else if (var->varattno == InvalidAttrNumber || var->varattno == MinTransactionIdAttributeNumber)
        collector->columns = bms_add_member(collector->columns, ANY_COLUMN);
    return false;
}

Bitmapset *
columns_add(Bitmapset *columns, void *expression, int varno)
{
    Collector collector = {varno, columns};

    visit(expression, &collector);
    return collector.columns;
}

Var *
column_var(TupleDesc table, AttrNumber column)
{
    Form_pg_attribute attribute = TupleDescAttr(table, column - 1);

    return makeVar(1, column, attribute->atttypid, attribute->atttypmod, attribute->attcollation,
                   0);
}

/*
 * Recognising an expression that only sets a column against known values, as
 * "id IN (1, 2)" does, or the "id = 1 + 2" that a generic plan leaves.
 */
#ifndef ISOLATE_EDGES_CHOICE_H
#define ISOLATE_EDGES_CHOICE_H

#include "edges/expression.h"

/* It is true if any of the values makes it so. */
typedef struct Choice
{
    const Var *column;
    const Comparison *op;
    Oid collation;
    Oid value_type;
    bool reversed;
    bool is_list;
    Datum *values; /* without the nulls */
    int count;
} Choice;

/*
 * Palloc'd, or NULL if the tree is no such thing.  Values that are not literals
 * are worked out only if the tree is known to be safe to run.
 */
extern Choice *choice_of(Expr *tree, bool may_run);

#endif

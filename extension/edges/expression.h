/*
 * Running recorded operators and expressions, safely.
 *
 * Whoever reads a recording has more rights than those who were recorded.  So
 * only immutable functions written in C are run, which only a superuser can
 * have created.  Anything else makes the result unknown, as does an error.
 */
#ifndef ISOLATE_EDGES_EXPRESSION_H
#define ISOLATE_EDGES_EXPRESSION_H

#include "fmgr.h"
#include "nodes/execnodes.h"

#include "history/history.h"

/* A strict binary operator that returns boolean. */
typedef struct Comparison
{
    Oid opno;
    bool usable;
    bool never_fails;
    FmgrInfo function;

    /* If it is an equality, hash functions for its left and right operand that agree: */
    bool hashable;
    FmgrInfo hash[2];
} Comparison;

typedef struct Expression
{
    Expr *tree;
    List *columns;    /* its Vars */
    ExprState *state; /* NULL if it cannot be run */
} Expression;

/* Make ready, in a new history. */
extern void expression_reset(void);

/* Kept for the life of the history. */
extern const Comparison *comparison_for(Oid opno);
extern Expression *expression_compile(Expr *tree);

/* Each returns false if the result is unknown. */
extern bool comparison_call(const Comparison *op, Oid collation, Datum left, Datum right,
                            bool *result);
extern bool expression_evaluate(const Expression *expression, const Image *image, Datum *value,
                                bool *isnull);

extern uint32 comparison_hash(const FmgrInfo *hash, Oid collation, Datum value);

/* Free the values that evaluation has returned. */
extern void expression_free_values(void);

#endif

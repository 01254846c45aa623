/*
 * The values of calls that analysis cannot repeat, such as now() or a function
 * that names the current tenant.
 */
#ifndef ISOLATE_CAPTURE_CALL_H
#define ISOLATE_CAPTURE_CALL_H

#include "nodes/execnodes.h"

typedef struct WatchedCall
{
    Node *expression;
    Const *value; /* NULL until the executor makes the call */
    bool varied;  /* it has given another value too */
} WatchedCall;

/* The calls in one scan's predicate that have the same value for every row. */
typedef struct Calls
{
    List *watched;
    bool learned; /* one has got its value; the owner clears this and the next */
    bool varied;
} Calls;

/* Have the scan's own evaluation of its predicate fill these in.  Call before it runs. */
extern void calls_watch(Calls *calls, ScanState *scan);

/* NULL if the expression is not watched. */
extern WatchedCall *calls_find(const Calls *calls, const Node *expression);

/* Is it a call of the clock, the calendar or a setting, with constants for arguments? */
extern bool call_is_harmless(const Node *expression);

/* The value of a harmless call, palloc'd; or NULL if it fails.  Raises no error. */
extern Const *call_evaluate(Node *expression, ExprContext *context);

#endif

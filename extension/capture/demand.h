/*
 * What each kind of plan node asks of the nodes beneath it.
 *
 * A scan's target list overstates the columns that a query uses, since the
 * planner hands whole rows up whenever that saves a projection.  So the demand
 * starts with the statement's result and is passed down, node by node.
 */
#ifndef ISOLATE_CAPTURE_DEMAND_H
#define ISOLATE_CAPTURE_DEMAND_H

#include "nodes/execnodes.h"

#define MAX_BOUND_KEYS 8

/* The nodes above a scan that keep only the first rows in some order. */
typedef struct Picker
{
    LimitState *limit;
    PlanState *sort;   /* the sort beneath the limit */
    AggState *extreme; /* or else a lone min or max */

    /* The leading sort keys that are plain columns, as positions in the output. */
    int nkeys;
    AttrNumber keys[MAX_BOUND_KEYS];
} Picker;

typedef struct Demand
{
    bool all_used;
    Bitmapset *used;     /* positions in the output */
    Bitmapset *steering; /* join and sort keys: a recheck does not go back over them */
    Bitmapset *unsent;   /* used, but not to make the result's values */
    bool discardable;    /* a row may be dropped without a trace in the result */
    bool buffered;       /* rows are read ahead of the result that needs them */
    bool order_matters;  /* to more than the order of the result */
    bool in_join;
    bool in_workers;
    bool in_correlated_subplan;
    Picker picker;
    List *matches; /* see join.h */
} Demand;

/* What a node's expressions call the columns of this child. */
static inline int
varno_of_child(const PlanState *node, const PlanState *child)
{
    if (IsA(node, SubqueryScanState))
        return (int) ((const Scan *) node->plan)->scanrelid;
    return child == innerPlanState(node) ? INNER_VAR : OUTER_VAR;
}

/*
 * Translate a demand on a node's output into one on an input, whose columns its
 * expressions call "varno".  For a scan, that gives the table's columns.
 */
extern Demand demand_through_projection(const Demand *demand, const Plan *plan, int varno);

/* The same, with all that the node itself needs and does to its rows. */
extern Demand demand_on_child(const Demand *demand, PlanState *node, const PlanState *child);

/* The ordering operator of a lone min or max, else InvalidOid. */
extern Oid demand_extreme_order(const AggState *node);

#endif

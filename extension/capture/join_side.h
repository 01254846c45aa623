/*
 * The sides of a join and their keys, which join.c collects and join_match.c hands to scans.
 */
#ifndef ISOLATE_CAPTURE_JOIN_SIDE_H
#define ISOLATE_CAPTURE_JOIN_SIDE_H

#include "capture/plan.h"
#include "log/event.h"

#define KEY_SLOTS 2048

/* The distinct values in one column of a side, other than null. */
typedef struct Keys
{
    struct Side *side;
    AttrNumber column;
    TermEntry term; /* for the other side, but for its column */
    int16 length;
    bool byval;
    int count;
    StringInfoData values;   /* as in a tail */
    uint16 slots[KEY_SLOTS]; /* by hash: 1 more than where in "values" one begins, or 0 */
} Keys;

/* A flag, such as "deleted_at IS NULL", picks out nobody's rows in particular. */
typedef enum Filter
{
    FILTER_NONE,
    FILTER_BY_FLAG,
    FILTER_BY_VALUE
} Filter;

typedef struct Side
{
    WatchedNode node;
    struct WatchedJoin *join;
    PlanState *state;
    List *keys;  /* NIL if it may not narrow the other side */
    bool wanted; /* a scan can be narrowed by them */
    Filter filter;
    bool ended;
    int rows;
} Side;

struct WatchedJoin
{
    Side sides[2]; /* outer and inner */
    int subquery;  /* the plan_id of an IN (SELECT), which is the first side and the only one */
    ExprContext *context;
    bool in_correlated_subplan;
    bool started;
    bool rescanned;
    bool has_run; /* since the last choice */
    bool has_chosen;
    const Side *chosen; /* the one that narrows the other, or NULL */
};

/* Begin to collect the keys of "column IN (SELECT ...)".  NULL for any other conjunct. */
extern Keys *join_watch_subquery(WatchedPlan *plan, Node *conjunct);

#endif

/*
 * races.h
 *    The happens-before order of one execution's turns, and its races.
 *
 * A turn happens before a later one if they conflict, if the later one needs it,
 * or through a chain of such.  Any order of the turns that keeps to this gives
 * the same outcome.  Two turns race if they conflict and nothing comes between
 * them, so that they could have been taken the other way round.
 */
#ifndef ISOLATE_SEARCH_RACES_H
#define ISOLATE_SEARCH_RACES_H

#include "search/execution.h"

/* Pairs of written steps. */
typedef struct Pairs
{
    Bits with[EXECUTION_MAX_STEPS];
} Pairs;

typedef struct Order
{
    const Execution *execution;
    guint count;
    Bits before[EXECUTION_MAX_STEPS];    /* each turn's predecessors, near and far */
    Bits conflicts[EXECUTION_MAX_STEPS]; /* the earlier turns that it might be swapped with */
    Bits waits[EXECUTION_MAX_STEPS];     /* those before which it would only have waited */
} Order;

/* Steps that are paired in "latent" conflict, whatever this execution shows. */
extern void order_compute(Order *order, const Execution *execution, const Pairs *latent);

/* The earlier turns that this one races with. */
extern Bits order_races(const Order *order, guint turn);

/* Adds the execution's latent conflicts.  Those that were not yet known are added to "news" too. */
extern gboolean pairs_learn(Pairs *latent, const Execution *execution, Pairs *news);

/* Adds all of the execution's conflicts. */
extern void pairs_add_conflicts(Pairs *pairs, const Execution *execution);

/* Adds those that both have, and says if any is new. */
extern gboolean pairs_add_common(Pairs *pairs, const Pairs *a, const Pairs *b);

/* Pairs the steps of two turns. */
extern void pairs_add_turns(Pairs *pairs, const Execution *execution, guint a, guint b);
extern gboolean pairs_has_turns(const Pairs *pairs, const Execution *execution, guint a, guint b);
extern gboolean pairs_meet(const Pairs *a, const Pairs *b);

#endif

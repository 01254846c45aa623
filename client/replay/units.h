/*
 * units.h
 *    Cuts the program that a trace ran into the units that a replay puts in other orders.
 *    A unit borrows from its trace.
 */
#ifndef ISOLATE_REPLAY_UNITS_H
#define ISOLATE_REPLAY_UNITS_H

#include "run/trace.h"

/* A written step, and what became of it. */
typedef struct UnitStep
{
    const Step *step;
    const TraceStep *last; /* its last attempt; NULL if that did not end */
    gboolean reached;      /* it was skipped, or has ended at least once */
    gboolean begins;       /* its session was outside a transaction */
    gboolean lost;         /* its results do not count, as when 40001 ended its transaction */
} UnitStep;

typedef struct ReplayUnit
{
    guint session;
    guint ordinal;    /* how many of its session's units come before it */
    GArray *steps;    /* UnitStep */
    GPtrArray *names; /* of its committed transactions, or of its session */
    guint ended;      /* the index of its last event */
    gboolean apart;   /* the graph is known, and joins it to no unit of another session */
    int leaders;      /* while units are sorted: its certain edges from those not yet placed */
} ReplayUnit;

static inline UnitStep *
unit_step(const ReplayUnit *unit, guint index)
{
    return &g_array_index(unit->steps, UnitStep, index);
}

/* A new array of all the units, as they ended.  It needs no recording. */
extern GPtrArray *units_of_program(const Trace *trace);

/*
 * A new array of the units that committed something or lie on a cycle, in the most
 * promising order.  It is empty if they cannot stand for all that committed.
 */
extern GPtrArray *units_of_history(const Trace *trace);

/* Do these edges form a cycle among the units?  Not if it needs a unit that the SQL itself names.
 */
extern gboolean units_close_cycle(const GPtrArray *units, const GPtrArray *edges);

/* A new array with the last attempt at each written step, by its number less 1; or NULL there. */
extern GPtrArray *units_last_attempts(const Trace *trace);

#endif

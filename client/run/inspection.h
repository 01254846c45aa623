/*
 * inspection.h
 *    What a run saw each time that its sessions came to rest: who held which
 *    lock, who waited for whom, any deadlock on the way, and the plans that ran.
 *
 * An inspection belongs to its trace, and owns everything in it.  A lock is one
 * object for as long as it is held, and the states point to it.
 */
#ifndef ISOLATE_RUN_INSPECTION_H
#define ISOLATE_RUN_INSPECTION_H

#include "run/trace.h"

typedef struct Wait
{
    const Lock *request;
    int position;        /* in the queue, from 1; or NONE */
    GPtrArray *blockers; /* Lock: held, or requested ahead of it */
} Wait;

typedef struct State
{
    int step;            /* the last that was sent */
    guint events;        /* how many of the trace's had happened */
    GPtrArray *held;     /* Lock */
    GPtrArray *taken;    /* of those, the ones that the state before lacks */
    GPtrArray *released; /* Lock */
    GPtrArray *waits;    /* Wait */
    GPtrArray *indexes;  /* places in Inspection.indexes, from 1, as by GINT_TO_POINTER() */
} State;

typedef struct Deadlock
{
    guint events;     /* as in the state that followed it */
    GPtrArray *cycle; /* Wait, each for the next one's session; the victim's is first */
} Deadlock;

struct Inspection
{
    GPtrArray *locks; /* by id */
    GPtrArray *states;
    GPtrArray *deadlocks;
    GPtrArray *plans;
    json_t *indexes; /* each that a LockReading has had, once */

    /* For inspection.c: */
    GHashTable *current; /* the last state's locks, by all that identifies them */
    int last_steps[SCENARIO_MAX_SESSIONS];
};

/* Gives the trace an empty one. */
extern void inspection_begin(Trace *trace);

/* Adds a state to the trace's inspection, if anything has happened since the last. */
extern gboolean inspection_look(Trace *trace, const Sessions *sessions, GError **error);

/* The first state that includes the event with this index, or NULL. */
extern const State *inspection_state_after(const Inspection *inspection, guint event);

#endif

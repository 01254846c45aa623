/*
 * settle.h
 *    Waits until nothing more can happen in a run's sessions without another step.
 */
#ifndef ISOLATE_RUN_SETTLE_H
#define ISOLATE_RUN_SETTLE_H

#include "run/trace.h"

/* The state of a run's sessions, each at its index in the scenario. */
typedef struct Sessions
{
    guint count;
    Connection *connections[SCENARIO_MAX_SESSIONS];
    int pids[SCENARIO_MAX_SESSIONS];
    SessionSet blockers[SCENARIO_MAX_SESSIONS]; /* empty unless it is blocked */
} Sessions;

/*
 * Returns once every session has its whole reply or is blocked by another, and
 * sets the blockers.  The awaited sessions must finish, blocked or not.  Fails
 * after the timeout or if a connection is lost, and then sets *culprit to the
 * session at fault, if one is.
 */
extern gboolean sessions_settle(Sessions *sessions, Connection *observer, SessionSet awaited,
                                double timeout, guint *culprit, GError **error);

/* Fails, for a step that neither ended nor blocked in time. */
extern gboolean settle_time_out(double timeout, GError **error);

typedef struct Watch
{
    double timeout;
    gboolean to_the_end;  /* being blocked is not enough, unless nothing can release it */
    gboolean timed;       /* how long each step takes may change the outcome */
    gboolean self_ending; /* a wait may end with no step's help, by a timeout or a signal */
} Watch;

/*
 * The same by isolationtester's rules, which watch one session, given in *culprit,
 * and let the others run on.  A deadlock is left to the server's own timing.
 */
extern gboolean sessions_watch(Sessions *sessions, Connection *observer, const Watch *watch,
                               guint *culprit, GError **error);

#endif

/*
 * sessions.h
 *    A run's sessions, and waiting until nothing more can happen in them without
 *    another step.  A failure sets *culprit to the session at fault, if one is.
 */
#ifndef ISOLATE_ENGINE_SESSIONS_H
#define ISOLATE_ENGINE_SESSIONS_H

#include "engine/connection.h"
#include "scenario/scenario.h"

/* A bit for each session by its index, and one for any prepared transaction. */
typedef guint64 SessionSet;

#define SESSION_BIT(index) ((SessionSet) 1 << (index))
#define PREPARED_BIT SESSION_BIT(SCENARIO_MAX_SESSIONS)

typedef struct Scratch Scratch;

/* Each is at its index in the scenario. */
typedef struct Sessions
{
    Scratch *scratch;
    double timeout; /* seconds for which a step may run */
    guint count;
    Connection *connections[SCENARIO_MAX_SESSIONS];
    SessionSet blockers[SCENARIO_MAX_SESSIONS]; /* empty unless it is blocked */
} Sessions;

/* The sessions that have not finished, and how much they have said. */
typedef struct Pending
{
    SessionSet set;
    guint count;
    guint indexes[SCENARIO_MAX_SESSIONS];
    Connection *connections[SCENARIO_MAX_SESSIONS];
    guint news;
    gboolean likely_blocked; /* all of them */
} Pending;

/*
 * Returns once every session has its whole reply or is blocked by another, and
 * sets the blockers.  The awaited sessions must finish, blocked or not.  Fails
 * after the timeout or if a connection is lost.
 */
extern gboolean sessions_settle(Sessions *sessions, SessionSet awaited, guint *culprit,
                                GError **error);

/* The rest is for other ways of waiting.  These two list the sessions, from the given one on. */
extern void sessions_list_pending(Sessions *sessions, guint first, Pending *pending);
extern gboolean sessions_receive(Sessions *sessions, guint first, Pending *pending, guint *culprit,
                                 GError **error);
extern gboolean sessions_poll(const Pending *pending, gint64 deadline, GError **error);

/* As the engine's find_blockers().  *cycles gets those whose waits lead into a cycle. */
extern gboolean sessions_observe(Sessions *sessions, const Pending *pending, gboolean every_wait,
                                 SessionSet *cycles, GError **error);

/* Finds a pending session that must still be waited for. */
extern gboolean sessions_find_running(const Sessions *sessions, const Pending *pending,
                                      SessionSet awaited, guint *index);

/* Fails, for a step that neither ended nor blocked in time. */
extern gboolean sessions_time_out(const Sessions *sessions, GError **error);

#endif

/*
 * sessions.h
 *    Waits until nothing more can happen in a run's sessions without another step.
 *    A failure sets *culprit to the session at fault, if one is.
 */
#ifndef ISOLATE_ENGINE_SESSIONS_H
#define ISOLATE_ENGINE_SESSIONS_H

#include "engine/engine.h"

/*
 * Returns once every session has its whole reply, is paused or is blocked by another,
 * and sets the blockers.  The awaited sessions must finish, blocked or not.  Fails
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

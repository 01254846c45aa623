/*
 * watch.h
 *    Takes a census from the sources that a server has, and follows each session's request
 *    from one census to the next.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_WATCH_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_WATCH_H

#include "engine/mysql/locks/census.h"
#include "engine/mysql/locks/locks.h"

/* What a session was last seen to ask for. */
typedef struct Request
{
    char *what;
    guint64 turn;
    gint64 since;
    gboolean is_checked; /* the server has counted it among its waits */
} Request;

struct MyLocks
{
    MyScratch *scratch;
    Request requests[SCENARIO_MAX_SESSIONS];
    guint64 turns;
    gint64 last_asked; /* see lock_waits_complete() */

    struct Survey *survey; /* NULL unless the run's locks are reported */
    char *deadlock;        /* the last report of one that was read */

    /* The waits that were last seen to lead into a cycle; see rest.c. */
    char *cycle;
    gint64 cycle_round;
    gboolean cycle_stands;
};

/* Unless all locks are wanted, it may have only the waits.  NULL on failure. */
extern Census *watch_take_census(const Sessions *sessions, gboolean all, GError **error);

/* The index of the session with that thread, or NONE. */
extern int sessions_find_thread(const Sessions *sessions, int thread);

#endif

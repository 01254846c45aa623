/*
 * watch.h
 *    Waiting by isolationtester's rules, which watch one session and let the others
 *    run on.  A deadlock is left to the server's own timing.
 */
#ifndef ISOLATE_SPEC_WATCH_H
#define ISOLATE_SPEC_WATCH_H

#include "engine/sessions.h"

typedef struct Watch
{
    gboolean timed;       /* how long each step takes may change the outcome */
    gboolean self_ending; /* a wait may end with no step's help, by a timeout or a signal */
} Watch;

extern Watch watch_for(const Scenario *scenario);

/*
 * As sessions_settle(), for the session in *culprit.  If it is to be watched to the end,
 * being blocked is not enough, unless nothing can release it.
 */
extern gboolean watch_session(const Watch *watch, Sessions *sessions, gboolean to_the_end,
                              guint *culprit, GError **error);

#endif

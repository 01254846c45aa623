/*
 * pace.h
 *    Waits for rest during a search.  It is settle.h with nothing left to timing:
 *    the extension runs no deadlock timer, and where a step releases several
 *    waiters they go on one at a time, in an order that the search chooses.
 */
#ifndef ISOLATE_RUN_PACE_H
#define ISOLATE_RUN_PACE_H

#include "run/settle.h"

typedef struct Pacer
{
    /* Which of two or more released waiters goes on first. */
    guint (*choose)(gpointer data, SessionSet released);
    gpointer data;
    gboolean may_wait; /* a guess about the step in hand, which affects speed alone */
} Pacer;

/* As sessions_settle(), with the mover in *culprit.  It does not tell who blocks whom. */
extern gboolean sessions_pace(Sessions *sessions, Connection *observer, const Pacer *pacer,
                              SessionSet awaited, double timeout, guint *culprit, GError **error);

#endif

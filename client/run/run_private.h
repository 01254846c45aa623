/*
 * run_private.h
 *    What the three parts of run.h share: run_begin.c, run.c and run_end.c.
 */
#ifndef ISOLATE_RUN_RUN_PRIVATE_H
#define ISOLATE_RUN_RUN_PRIVATE_H

#include "run/prepared.h"
#include "run/run.h"

#define UNSTEADY G_MAXUINT

struct Run
{
    Scratch *scratch;
    RunOptions options;
    Trace *trace;
    Connection *observer; /* the scratch database's; NULL if it could not be prepared */
    Connection *owner;
    Evaluator evaluator; /* its connection is NULL unless it is needed */
    Programs *programs;  /* NULL until they are asked for */
    gboolean shares_backends;
    gboolean can_rewind;
    guint steady_laps;     /* so far; or UNSTEADY after any that could have changed a plan */
    Prepared *prepared;    /* NULL unless steps are being sent that way */
    gboolean needs_tables; /* at its end */
    Sessions sessions;
    TraceStep *current[SCENARIO_MAX_SESSIONS]; /* sent, and not yet ended */
};

/* Gives the sessions, from this one on, their scenario's settings. */
extern gboolean run_apply_settings(Run *run, guint first);

/* Has the roles that the scenario has made so far dropped with the database. */
extern void run_adopt_roles(const Run *run);

#endif

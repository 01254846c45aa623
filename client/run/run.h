/*
 * run.h
 *    One run of a scenario, a step at a time.  The caller picks each step.
 *
 * Between calls the sessions are at rest: each is free or blocked.  A failure
 * is left in the trace, and makes every later call but run_end() do nothing.
 */
#ifndef ISOLATE_RUN_RUN_H
#define ISOLATE_RUN_RUN_H

#include "run/lap.h"
#include "run/pace.h"
#include "run/program.h"
#include "run/settle.h"
#include "engine/postgres/scratch.h"

typedef struct RunOptions
{
    Level level;         /* overrides the scenario's, unless LEVEL_UNSET */
    Unit unit;           /* likewise */
    double timeout;      /* seconds for which a step or a statement of the set-up may run */
    gboolean unrecorded; /* only results and tables are wanted */
    gboolean brief;      /* only a verdict is wanted; see recording_read() */
    gboolean inspect;    /* keep the locks and plans of every step, if it is recorded */
    gboolean protocol;   /* keep each step's protocol messages */
    gboolean verbatim;   /* only a spec's transcript is wanted, with nothing added to its SQL */

    /*
     * Set for a permutation of a spec.  It meets the database and the backends as the last
     * one left them, and a call waits only for the session that it names.
     */
    const Watch *series;

    /* Set in a search, whose runs go lap after lap.  Their traces have no recording. */
    const Pacer *pacer;
} RunOptions;

typedef struct Run Run;

/* Runs the set-up in a clean database, and connects the sessions. */
extern Run *run_begin(Scratch *scratch, const Scenario *scenario, const RunOptions *options);

/* Connects the sessions that the scenario has gained since. */
extern void run_add_sessions(Run *run);

/* The trace so far.  Add steps to it to run them. */
extern Trace *run_trace(const Run *run);

/* The sessions' programs, which belong to the run.  The first call starts them, before any step. */
extern Programs *run_programs(Run *run);

/* The step at which the session is blocked, or NULL if it is free. */
extern TraceStep *run_blocked_step(const Run *run, guint session);

/* Sends a step to its session, which must be free, and waits for rest. */
extern gboolean run_step(Run *run, TraceStep *step);

/* The two halves of run_step(). */
extern gboolean run_send(Run *run, TraceStep *step);
extern gboolean run_watch(Run *run, guint session);

extern const Sessions *run_sessions(const Run *run);

/* Fills in the pids of the backends that work during the steps, and returns how many. */
#define RUN_MAX_BACKENDS (SCENARIO_MAX_SESSIONS + 2)
extern guint run_backends(const Run *run, int *pids);

/* Waits for a blocked session's step to end by itself, as it will with lock_timeout. */
extern gboolean run_await(Run *run, guint session);

/*
 * Ends a lap of a search, and says what came of it, with the conflicts among its
 * first steps.  If asked to and it can, it then puts the tables and sessions back,
 * starts a new trace, and hands over the old.  If not it returns NULL, and only
 * run_end() may follow; that reads the tables only if the lap changed the catalogs,
 * or was not to be rewound.
 */
extern Trace *run_lap(Run *run, guint nsteps, gboolean rewind, Lap *lap);

/* Rolls back what is unfinished, reads the recording and the tables, and frees the run. */
extern Trace *run_end(Run *run);

#endif

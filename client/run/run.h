/*
 * run.h
 *    One run of a scenario, a step at a time.  The caller picks each step.
 *
 * Between calls the sessions are at rest: each is free, blocked or paused.  A
 * failure is left in the trace, and makes every later call but run_end() do nothing.
 */
#ifndef ISOLATE_RUN_RUN_H
#define ISOLATE_RUN_RUN_H

#include "run/program.h"

/* How much the caller wants of a run; each is less than the one before. */
typedef enum Wanted
{
    WANT_EVERYTHING,
    WANT_VERDICT,   /* a brief recording is enough */
    WANT_RESULTS,   /* and the tables, with no recording */
    WANT_TRANSCRIPT /* of a spec, with nothing added to its SQL */
} Wanted;

typedef struct Replays Replays;

typedef struct RunOptions
{
    Level level;    /* overrides the scenario's, unless LEVEL_UNSET */
    Unit unit;      /* likewise */
    double timeout; /* seconds for which a step or a statement of the set-up may run */
    Wanted wanted;
    gboolean strict;   /* a note fails the verdict */
    gboolean inspect;  /* keep the locks and plans of every step, if it is recorded */
    gboolean glance;   /* and, with those, the committed tables */
    gboolean protocol; /* keep each step's protocol messages */
    gint64 clock;      /* in a search, the real time at which its own clock starts */
    Replays *replays;  /* that the judging of several runs shares, or NULL; see replay.h */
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

/* The step at which the session is blocked or paused, or NULL if it is free. */
extern TraceStep *run_blocked_step(const Run *run, guint session);

/* Sends a step to its session, which must be free, and waits for rest. */
extern gboolean run_step(Run *run, TraceStep *step);

/* Lets a paused step go on, and waits for rest. */
extern gboolean run_resume(Run *run, TraceStep *step);

/* The two halves of run_step(). */
extern gboolean run_send(Run *run, TraceStep *step);
extern gboolean run_watch(Run *run, guint session);

/* Waits for a blocked session's step to end by itself, as it will with lock_timeout. */
extern gboolean run_await(Run *run, guint session);

/* Keeps the next run from getting this one's backends. */
extern void run_forbid_reuse(Run *run);

/* Rolls back what is unfinished, reads the recording and the tables, and frees the run. */
extern Trace *run_end(Run *run);

#endif

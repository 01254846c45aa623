/*
 * mode.h
 *    The inside of a run, for the three ways of running: once (single.c), again and
 *    again in a search (loop.c), and as a spec's permutation (spec/permutation.c).
 *
 * A mode with state of its own has a struct that begins with the Run.  The functions
 * here fail either by setting the error or by leaving it in the trace.
 */
#ifndef ISOLATE_RUN_MODE_H
#define ISOLATE_RUN_MODE_H

#include "run/run.h"

typedef struct RunMode
{
    /* Readies the database and the sessions, and starts recording. */
    gboolean (*begin)(Run *run, GError **error);
    gboolean (*send)(Run *run, const TraceStep *step, GError **error);

    /* As sessions_settle().  *culprit starts as the session that the caller named. */
    gboolean (*settle)(Run *run, SessionSet awaited, guint *culprit, GError **error);

    /* Completes the trace.  It is not called after a failure. */
    gboolean (*conclude)(Run *run, GError **error);
} RunMode;

struct Run
{
    const RunMode *mode;
    const Engine *engine;
    Scratch *scratch;
    RunOptions options;
    Trace *trace;
    Connection *owner;
    Evaluator evaluator;      /* its connection is NULL unless it is needed */
    Programs *programs;       /* NULL until they are asked for */
    Reuse reuse;              /* of its connections */
    gboolean may_be_prepared; /* a transaction may have been left prepared */
    Sessions sessions;
    SessionSet listeners;                      /* those that have run LISTEN */
    TraceStep *current[SCENARIO_MAX_SESSIONS]; /* sent, and not yet ended */
};

/* Takes over a zeroed struct from g_new0(), which run_end() frees. */
extern Run *run_start(Run *run, const RunMode *mode, Scratch *scratch, const Scenario *scenario,
                      const RunOptions *options);

/* Also checks that the server has what the scenario requires.  The name may be NULL. */
extern gboolean run_connect_owner(Run *run, const char *name, GError **error);

/* Cleans the database, connects its owner, and runs the set-up: on the real clock, if that is 0. */
extern gboolean run_set_up(Run *run, gint64 clock, GError **error);

/* A new string with all of its statements. */
extern char *run_set_up_text(const Run *run);

/* Those that have no connection yet.  The second gives settings to all from the first on. */
extern gboolean run_connect_sessions(Run *run, GError **error);
extern gboolean run_apply_settings(Run *run, guint first);

/* Has the roles that the scenario has made so far dropped with the database. */
extern void run_drop_roles_later(const Run *run);

/* Unless the options want no recording.  Takes the first glance, if they want those. */
extern gboolean run_start_recording(Run *run, GError **error);

/* Sends the step's SQL with its values, marked with its number. */
extern gboolean run_send_text(Run *run, const TraceStep *step, GError **error);

extern gboolean run_is_blocked(const Run *run);
extern gboolean run_roll_back(Run *run, GError **error);

/* Checks the invariants a last time.  No session may hold a lock. */
extern gboolean run_finish_programs(Run *run);

/* Releases the sessions, and so their locks; then finishes the programs. */
extern gboolean run_finish(Run *run, gboolean read_tables, GError **error);

/* The usual conclusion: rolls back, reads the recording, and finishes with the tables. */
extern gboolean run_conclude(Run *run, GError **error);

#endif

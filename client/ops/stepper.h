/*
 * stepper.h
 *    An open run that a person drives: forward by the schedule, by SQL typed on
 *    any session, and back.  A server cannot undo a commit, so going back runs
 *    the set-up and the earlier moves again.
 *
 * A call that fails has made no move.  A step that goes wrong is no failure
 * of the call: the trace tells of it, and going back gets past it.
 */
#ifndef ISOLATE_OPS_STEPPER_H
#define ISOLATE_OPS_STEPPER_H

#include "ops/ops.h"
#include "run/guess.h"

typedef struct Stepper Stepper;

typedef struct Score
{
    guint right;
    guint asked;
} Score;

/*
 * The scenario and the options' strings must outlive it.  Typed SQL adds sessions to the
 * scenario.  In place of a spec, give it the result of ops_pick_permutation().
 */
extern Stepper *stepper_open(Scenario *scenario, const OpsOptions *options, GError **error);

/* All that has happened, with locks, plans, messages and the recording.  Valid until a move. */
extern const Trace *stepper_trace(Stepper *stepper);

/* The schedule's next step; NULL if it is over, or if all that have steps left are waiting. */
extern const TraceStep *stepper_next(Stepper *stepper);

/* Sends that step, and then as many more as can be sent, up to the count. */
extern gboolean stepper_forward(Stepper *stepper, gint64 count, GError **error);

/* Sends one, with a guess at its outcome.  A step that has been seen before earns no score. */
extern gboolean stepper_guess(Stepper *stepper, const Guess *guess, gboolean *right,
                              GError **error);
extern Score stepper_score(const Stepper *stepper);

/* Sends SQL as a step of its own.  A name that is new, in any letter case, opens a session. */
extern gboolean stepper_type(Stepper *stepper, const char *session, const char *sql,
                             GError **error);

/* Takes back that many moves, or as many as there are. */
extern void stepper_back(Stepper *stepper, guint count);

/*
 * Ends the run, and leaves no server or database behind.  If the schedule was run
 * to its end with nothing typed, lends the judged trace to the handler, unless NULL.
 */
extern gboolean stepper_close(Stepper *stepper, TraceHandler handler, gpointer data,
                              GError **error);

#endif

/*
 * program.h
 *    Each session's steps as a program, with its variables, conditions, barriers
 *    and retries.  The programs say what each session sends next; which session
 *    moves is for a policy to say, such as schedule.h:
 *
 *        Programs *programs = run_programs(run);
 *
 *        while (the policy picks a session for which programs_next() gives a step)
 *            run_step(run, that step);
 *
 * The programs learn of replies from the trace's events, and ignore steps that
 * are not theirs.  The written steps keep their numbers; a repeat, and the
 * ROLLBACK before it, get the next free ones.  Failures are left in the trace.
 */
#ifndef ISOLATE_RUN_PROGRAM_H
#define ISOLATE_RUN_PROGRAM_H

#include "run/evaluator.h"

typedef enum ProgramState
{
    PROGRAM_READY,   /* it has a step to send */
    PROGRAM_WAITING, /* for the reply to one */
    PROGRAM_HELD,    /* at a barrier */
    PROGRAM_DONE
} ProgramState;

typedef struct Programs Programs;

/* Adds the written steps to the trace, which has none yet, and goes to each session's first. */
extern Programs *programs_new(Trace *trace, Evaluator *evaluator);
extern void programs_free(Programs *programs);

/* Gives an empty program to each session that the scenario has gained.  A run calls it. */
extern void programs_add_sessions(Programs *programs);

extern ProgramState programs_state(const Programs *programs, guint session);

/* The step that the session sends next, with its values bound; NULL unless it is ready. */
extern TraceStep *programs_next(const Programs *programs, guint session);

/* The written number of the step that the session has come to, or gone back to. */
extern int programs_place(const Programs *programs, guint session);

/* At rest: takes in new replies, moves on, and checks "always" and "never".  A run calls it. */
extern void programs_update(Programs *programs);

/* Once no transaction is open: checks every invariant a last time.  A run calls it. */
extern void programs_finish(Programs *programs);

#endif

/*
 * replay.h
 *    Runs a program's units one after another, in search of an order that gives what
 *    a trace got.  Each order is run once, however many traces are held against it.
 */
#ifndef ISOLATE_REPLAY_REPLAY_H
#define ISOLATE_REPLAY_REPLAY_H

#include "replay/units.h"
#include "run/run.h"

/* The replays so far.  It serves one thread, and scenarios that differ only in their steps. */
extern Replays *replays_new(void);
extern void replays_free(Replays *replays);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replays, replays_free)

/* What a serial order has to repeat. */
typedef struct Question
{
    Scratch *scratch;
    const Trace *trace;
    const RunOptions *options; /* with their replays, which must be set */
    GPtrArray *units;          /* ReplayUnit, the most promising first */
    GHashTable *sequences;     /* as the trace left them; NULL if that is not known */

    /* With neither of these, the results of all steps, and the tables. */
    GHashTable *writes;     /* only the results of this set of TraceStep, and the tables */
    const TraceStep *error; /* only this step's error */
} Question;

typedef enum Answer
{
    ANSWER_FOUND, /* the question's units are left in that order */
    ANSWER_NONE,
    ANSWER_UNKNOWN /* there were too many orders, or a replay failed */
} Answer;

extern Answer replay_answer(const Question *question);

#endif

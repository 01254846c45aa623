/*
 * replay.h
 *    Runs a program's units one after another, in search of an order that gives what
 *    a trace got.  Each order is run once, however many traces are held against it.
 */
#ifndef ISOLATE_REPLAY_REPLAY_H
#define ISOLATE_REPLAY_REPLAY_H

#include "replay/replays.h"

typedef enum Answer
{
    ANSWER_FOUND, /* the question's units are left in that order */
    ANSWER_NONE,
    ANSWER_UNKNOWN /* there were too many orders, or a replay failed */
} Answer;

extern Answer replay_answer(const Question *question);

#endif

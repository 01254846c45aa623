/*
 * guess.h
 *    What a learner expects of a step: "ok", "waits", "deadlock", "error",
 *    "error 40001", or "= 100" for the first value that it returns.
 */
#ifndef ISOLATE_RUN_GUESS_H
#define ISOLATE_RUN_GUESS_H

#include "run/trace.h"

typedef enum GuessKind
{
    GUESS_OK,
    GUESS_BLOCKS,
    GUESS_ERROR,
    GUESS_VALUE
} GuessKind;

typedef struct Guess
{
    GuessKind kind;
    const char
        *detail; /* the SQLSTATE, which may be empty, or the value; may point into the text */
} Guess;

/* Takes any letter case, and "o", "w", "e" and "d".  The text has no outer white space. */
extern gboolean guess_parse(const char *text, Guess *guess);

/* A new array of the fair ways to write its first value, in any letter case: "t" and "true". */
extern GPtrArray *guess_answers(const TraceStep *step);

/* Judges by the step as it stands, once the sessions have come to rest. */
extern gboolean guess_is_right(const Guess *guess, const TraceStep *step);

#endif

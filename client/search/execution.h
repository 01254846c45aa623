/*
 * execution.h
 *    One run, as the search sees it: the choices that were made, and which steps
 *    conflicted.  It knows nothing of SQL.
 *
 * A turn is the sending of one step, with all that follows until the sessions
 * are at rest again: that may include the ends of steps that it released.  What
 * a step does after a pause is a further step here, numbered after the trace's own.
 */
#ifndef ISOLATE_SEARCH_EXECUTION_H
#define ISOLATE_SEARCH_EXECUTION_H

#include "common/protocol.h"
#include "run/trace.h"

#define EXECUTION_MAX_STEPS 256

/* A set of turns, or of steps. */
typedef struct Bits
{
    guint64 words[EXECUTION_MAX_STEPS / 64];
} Bits;

static inline gboolean
bits_has(const Bits *bits, guint index)
{
    return (bits->words[index / 64] >> (index % 64) & 1) != 0;
}

static inline void
bits_add(Bits *bits, guint index)
{
    bits->words[index / 64] |= (guint64) 1 << (index % 64);
}

static inline void
bits_join(Bits *bits, const Bits *other)
{
    for (gsize i = 0; i < G_N_ELEMENTS(bits->words); i++)
        bits->words[i] |= other->words[i];
}

static inline gboolean
bits_meet(const Bits *a, const Bits *b)
{
    guint64 common = 0;

    for (gsize i = 0; i < G_N_ELEMENTS(a->words); i++)
        common |= a->words[i] & b->words[i];
    return common != 0;
}

/* The first member from "index" on, or NONE. */
static inline int
bits_next(const Bits *bits, int index)
{
    for (gsize word = index / 64; word < G_N_ELEMENTS(bits->words); word++, index = 0)
        if (bits->words[word] >> (index % 64) != 0)
            return (int) (word * 64 + index % 64 +
                          __builtin_ctzll(bits->words[word] >> (index % 64)));
    return NONE;
}

#define bits_foreach(index, bits)                                                                  \
    for (int(index) = bits_next(bits, 0); (index) != NONE; (index) = bits_next(bits, (index) + 1))

/* Which session sends next; or which of several released waiters goes on first. */
typedef struct Choice
{
    SessionSet options;
    SessionSet unstarted; /* the sessions that have sent nothing yet */
    guint8 chosen;
    gboolean at_gate;
    guint64 digest; /* of the replies since the last choice */
} Choice;

typedef struct Turn
{
    guint choice; /* the index of the one that began it */
    guint8 session;
    Bits steps; /* those sent, and those that they let go on; from 0 */
    Bits after; /* the turns without which it could not have been taken */
    gboolean ends_transaction;
} Turn;

typedef struct Execution
{
    GArray *choices; /* Choice */
    GArray *turns;   /* Turn */
    guint nsteps;
    char *conflicts; /* nsteps by nsteps; NULL if they were not asked for */

    /* For each step, the written step that it is, or that it is a twin of; else NONE. */
    int origins[EXECUTION_MAX_STEPS];
    guint8 owners[EXECUTION_MAX_STEPS]; /* and the step of the trace that it is, or is a part of */
} Execution;

extern void execution_set_conflict(Execution *execution, guint a, guint b);

/*
 * A step that waited did its work in every turn that it had to do with, up to the one in which
 * it ended, if it did.  "Started_in" has each step's turn.
 */
extern void execution_spread_waiter(Execution *execution, guint waiter, const int *started_in,
                                    int end);

/* What a run is to do: these choices, then as much of the hint as it can, then as it likes. */
typedef struct Route
{
    GByteArray *choices;
    GByteArray *hint;
} Route;

#endif

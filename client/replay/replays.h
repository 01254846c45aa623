/*
 * replays.h
 *    Runs one serial order, and keeps what it gave, for replay.h to choose among.
 */
#ifndef ISOLATE_REPLAY_REPLAYS_H
#define ISOLATE_REPLAY_REPLAYS_H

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

/* A set of these says how a replay differs from the first of its order. */
typedef enum Variant
{
    VARIANT_REPEAT = 1 << 0,
    VARIANT_MOVED = 1 << 1,    /* the sequences are moved far on */
    VARIANT_UNSEEDED = 1 << 2, /* a unit that was left out may have drawn from the seed */
    VARIANT_LATER = 1 << 3     /* by a second at least */
} Variant;

typedef struct Replay
{
    Scenario *scenario;
    Trace *trace;        /* recorded, unless it is the first of its order */
    GPtrArray *attempts; /* see units_last_attempts() */
    guint serial;       /* the steps that ran alone, before one waited or met an open transaction */
    GHashTable *before; /* the sequences, after the set-up */
    GHashTable *after;  /* NULL if the replay failed */
    gint64 ended;
} Replay;

/* Takes over the scenario.  The replay belongs to the question's, until replays_trim(). */
extern const Replay *replays_get(const Question *question, Scenario *scenario, Variant variant,
                                 const Replay *first);
extern void replays_trim(Replays *replays);

/* A new sorted list of the names of the sequences from which it drew. */
extern GList *replay_drawn_from(const Replay *replay);

/* "Sequences" may be NULL. */
extern gint64 sequence_next(GHashTable *sequences, const char *name, gint64 otherwise);

#endif

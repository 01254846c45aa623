/*
 * flows.h
 *    Whether anything in a scenario can feel the order in which its sessions draw from
 *    sequences, or read the clock.  If nothing can, those steps commute: in another order,
 *    the outcome is the same but for a renaming of the values.
 *
 * It learns from the runs of one search, and any thread may call it.
 */
#ifndef ISOLATE_SEARCH_FLOWS_H
#define ISOLATE_SEARCH_FLOWS_H

#include "run/trace.h"

/* What the flows add to a search's StepEffect bits. */
typedef enum FeltEffect
{
    FELT_IF_MET = 1 << 26,    /* a step sorts the rows of one scan by a number or a time */
    FELT_ROW_ORDER = 1 << 27, /* an invariant takes rows in no stated order */
    FELT_NUMBERS = 1 << 28,   /* some drawn number is more than a name */
    FELT_TIMES = 1 << 29,     /* likewise, some reading of the clock */
    FELT_KEY_ORDER = 1 << 30  /* rows may have been taken in the order of either */
} FeltEffect;

typedef struct Flows Flows;

extern Flows *flows_new(const Scenario *scenario);
extern void flows_free(Flows *flows);

/* Takes in words as in common/protocol.h.  The origin is that of their step, or NONE. */
extern void flows_learn(Flows *flows, const Flow *flow, int origin);

/* With the effects that a search's runs have had, EFFECT_SEQUENCE and the FeltEffects so far. */
extern guint flows_judge(Flows *flows, guint effects);

/* Can any of these places, which may be NULL, hold a drawn value whose order is not yet felt? */
extern gboolean flows_hold_draws(Flows *flows, const char *places);

/* Stands for the columns of a table, given as its place's name, or of a step's result. */
extern guint64 flows_table(const char *name);
extern guint64 flows_result(int origin);

/* Not 0 if a value in that column, from 1, was drawn in the run; then the same for one sequence. */
extern guint64 flows_sequence_of(Flows *flows, guint64 columns, guint column, const char *value);

#endif

/*
 * space.h
 *    What a search chooses among: each session's steps, and which sessions are
 *    identical.  A search space borrows from its scenario, which must outlive it.
 */
#ifndef ISOLATE_SEARCH_SPACE_H
#define ISOLATE_SEARCH_SPACE_H

#include "search/execution.h"
#include "search/flows.h"

/* A spec's sessions have steps that come before and after the interleaving. */
typedef enum Phase
{
    PHASE_BEFORE,
    PHASE_INTERLEAVED,
    PHASE_AFTER
} Phase;

/* A point at which a written step, and its twins, pause in every run. */
typedef struct Split
{
    int origin;
    Point point;
} Split;

typedef struct SearchSpace
{
    Scenario scenario; /* a shallow copy, with the steps of every phase */
    Phase phases[EXECUTION_MAX_STEPS];

    /* It only opens a transaction or a savepoint, so it need not be a turn of its own. */
    gboolean is_local[EXECUTION_MAX_STEPS];

    /* The first identical session, and the same step in it. */
    guint8 twin_of[SCENARIO_MAX_SESSIONS];
    int origins[EXECUTION_MAX_STEPS];
    gboolean controls_chance; /* as the engine says */
    gboolean watches_commits; /* an invariant looks at each state on the way, or at their order */
    Flows *flows;             /* it grows as the search goes on */

    guint effects;                           /* those of SPACE_EFFECTS that its runs have had */
    gboolean may_begin[EXECUTION_MAX_STEPS]; /* set only if times are ordered */

    /* Runs use the first "nsplits".  The rest are learnt meanwhile, for the next round. */
    Splitting splitting;
    Split splits[EXECUTION_MAX_STEPS];
    guint nsplits;
    guint nlearnt;
} SearchSpace;

/* The effects that change which orders are alike, or which outcomes. */
#define SPACE_EFFECTS                                                                              \
    (EFFECT_START_TIME | EFFECT_CLOCK | EFFECTS_SEEDED | EFFECT_IDENTITY | NUMBER_EFFECTS |        \
     FELT_TIMES | FELT_KEY_ORDER | FELT_ROW_ORDER)
#define NUMBER_EFFECTS (EFFECT_SEQUENCE | FELT_NUMBERS)

/* Fails if there are too many steps.  Twins are looked for only if asked. */
extern SearchSpace *space_new(const Scenario *scenario, gboolean with_twins, guint effects,
                              GError **error);
extern void space_free(SearchSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SearchSpace, space_free)

/* Whether drawn numbers are known to be mere names. */
extern gboolean space_renames_numbers(const SearchSpace *space);

/* The DrawKinds whose order a search must try.  DRAW_TIME goes for now() as well. */
extern guint space_ordered_draws(const SearchSpace *space);

/* The index of the written step that a step of a trace is or repeats; NONE for a retry's ROLLBACK.
 */
extern int space_index(const SearchSpace *space, const TraceStep *step);

/* Learns a split, unless it is known.  Returns FALSE if there is no room for it. */
extern gboolean space_learn_split(SearchSpace *space, Split split);

/* A new string with the names of the points at which a written step pauses; or NULL. */
extern char *space_pauses(const SearchSpace *space, int index);

/* What the part that follows a split has for an origin: a number that no written step has. */
extern int space_part_origin(const SearchSpace *space, Split split);

#endif

/*
 * shrink.h
 *    Drops all of a scenario that its failure does not need.
 */
#ifndef ISOLATE_SHRINK_SHRINK_H
#define ISOLATE_SHRINK_SHRINK_H

#include "search/search.h"
#include "shrink/goal.h"
#include "shrink/parts.h"

/* How far shrinking has come, and in the end its result.  It owns all that it points to. */
typedef struct Shrinkage
{
    const Scenario *original; /* borrowed */
    Goal *goal;               /* NULL if there is nothing to shrink to */
    gboolean searched;        /* the written order did not show it */
    gboolean sequential;      /* it shows with the sessions one after the other, too */
    guint64 runs;
    GPtrArray *limits; /* why it may not be minimal, or a goal may have been missed */
    GPtrArray *notes;  /* that the search met, if it found no goal; or NULL */
    gboolean notes_fail;

    /* NULL without a goal: */
    Scenario *variant;  /* the run that showed the goal */
    GPtrArray *parts;   /* Part, of the variant */
    Scenario *scenario; /* what is left, with fresh claims */
    Trace *trace;       /* of that */
} Shrinkage;

typedef struct ShrinkOptions
{
    const char *to; /* see goal_check_name(); NULL for the gravest thing that shows */

    /* For a search, if the written order shows nothing.  Its budgets bound the shrinking too. */
    SearchOptions search;

    /* Is called before each run, with search.data.  May be NULL.  Returns FALSE to stop. */
    gboolean (*progress)(const Shrinkage *shrinkage, gpointer data);
} ShrinkOptions;

extern Shrinkage *shrink_run(Scratch *scratch, const Scenario *scenario,
                             const RunOptions *run_options, const ShrinkOptions *options,
                             GError **error);

extern Status shrinkage_status(const Shrinkage *shrinkage);

extern void shrinkage_free(Shrinkage *shrinkage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shrinkage, shrinkage_free)

#endif

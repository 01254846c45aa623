/*
 * trial.h
 *    A search that asks more than "isolate explore" does: nothing that the scenario
 *    declares is excused, and every transaction must get its work done.
 */
#ifndef ISOLATE_FIX_TRIAL_H
#define ISOLATE_FIX_TRIAL_H

#include "search/search.h"

/* What all the trials of one scenario share. */
typedef struct Court
{
    Scratch *scratch;
    RunOptions run_options;
    SearchOptions options;
    GHashTable *own_errors; /* claimed, and raised even with the sessions one after the other */
    gboolean stopped;       /* by the caller's progress */
} Court;

extern void court_init(Court *court, Scratch *scratch, const Scenario *draft,
                       const RunOptions *run_options, const SearchOptions *options);
extern void court_clear(Court *court);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Court, court_clear)

/* Whether that error at this step is part of the program, and so costs it no work. */
extern gboolean court_allows(const Court *court, const Scenario *draft, const Step *step,
                             const char *sqlstate);

/* It owns its members, and borrows the draft. */
typedef struct Trial
{
    Search *search;
    Violation *failure; /* NULL if none was found */
    char *title;        /* of that */
} Trial;

/* With "to_the_end", lost work is the failure only if the search finds no violation. */
extern Trial *trial_run(Court *court, const Scenario *draft, gboolean to_the_end, GError **error);

extern void trial_free(Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

#endif

/*
 * fix.h
 *    Tries remedies for a scenario's failure, and searches each in every order.
 */
#ifndef ISOLATE_FIX_FIX_H
#define ISOLATE_FIX_FIX_H

#include "fix/remedy.h"

/* For each search, unless the options give a budget: one slow remedy must not hide the rest. */
#define FIX_DEFAULT_SECONDS 20

/* Once a remedy holds, the wider ones are only alternatives, and each gets runs for this many
 * steps. */
#define FIX_ALTERNATIVE_STEPS 25000

/* How many a short report shows. */
#define FIX_BEST 3

/*
 * Of the options, the jobs, budgets and progress apply to each search; the rest is ignored.
 * While a remedy is searched, its title is the description of the search's scenario.
 * It stops once no other could be among the best "wanted" remedies; with 0, it tries all.
 */
extern Fix *fix_run(Scratch *scratch, const Scenario *scenario, const RunOptions *run_options,
                    const SearchOptions *options, guint wanted, GError **error);

/* Whether every search came to a verdict. */
extern gboolean fix_is_complete(const Fix *fix);

/* Passed if a remedy holds, or there is nothing to fix. */
extern Status fix_status(const Fix *fix);

extern void fix_free(Fix *fix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fix, fix_free)

#endif

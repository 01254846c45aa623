/*
 * tally.h
 *    What a search has seen so far, run by run.  Like the tree, it is not locked.
 */
#ifndef ISOLATE_SEARCH_TALLY_H
#define ISOLATE_SEARCH_TALLY_H

#include "search/driver.h"
#include "search/result.h"

typedef struct Tally Tally;

/* It fills in the search, and teaches the space its splits.  It borrows both. */
extern Tally *tally_new(Search *search, SearchSpace *space);
extern void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* Call twice before anything else, for two runs of one route, to learn what does not repeat. */
extern void tally_rehearse(Tally *tally, const Attempt *attempt);

/* Says that what was sent before this choice gave other results than in an earlier run. */
extern void tally_divergence(Tally *tally, const Attempt *attempt, guint choice);

/* Counts a run.  Returns a new array of its violations that are worth confirming. */
extern GPtrArray *tally_add(Tally *tally, const Attempt *attempt);

/* Takes over one of those, once it has been tried. */
extern void tally_confirmation(Tally *tally, Violation *violation, Confirmation confirmation);

/* Adds a reason why the search is not complete, unless it is there already. */
extern void tally_limit(Tally *tally, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds the limits that are known only at the end. */
extern void tally_finish(Tally *tally);

#endif

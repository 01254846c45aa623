/*
 * learn.h
 *    Derives a recipe's changes from a counterexample: of the variant, or of the recipe
 *    as it stands.  Each function only ever adds, and says whether it did.
 *
 * Steps with the same SQL are taken for one statement of the application, and are
 * changed together.  For a row lock, their literals may differ.
 */
#ifndef ISOLATE_FIX_LEARN_H
#define ISOLATE_FIX_LEARN_H

#include "fix/recipe.h"
#include "search/violation.h"

/* Locks the rows of each read that another transaction made stale. */
extern gboolean learn_row_locks(Recipe *recipe, const Violation *failure);

/* Has the transactions that collide take an advisory lock, named for the row or table at stake. */
extern gboolean learn_advisory_lock(Recipe *recipe, const Violation *failure);

/* If a step failed with 40001 or 40P01, or the failure is NULL. */
extern gboolean learn_retry(Recipe *recipe, const Violation *failure);

/* Drops the barriers if a session waits for ever, as one that holds a lock at a barrier makes it.
 */
extern gboolean learn_no_barriers(Recipe *recipe, const Violation *failure);

/* Takes the advisory locks before BEGIN, which fixes now() and may be followed by a snapshot. */
extern gboolean learn_early_locks(Recipe *recipe);

/* Holds the advisory locks across all of a session's transactions. */
extern gboolean learn_whole_sessions(Recipe *recipe);

#endif

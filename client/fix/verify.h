/*
 * verify.h
 *    A search that asks more than "isolate explore" does: nothing that the scenario
 *    declares is excused, and every transaction must get its work done.
 */
#ifndef ISOLATE_FIX_VERIFY_H
#define ISOLATE_FIX_VERIFY_H

#include "search/search.h"

/* What all the verifications of one scenario share. */
typedef struct Verifier
{
    Scratch *scratch;
    RunOptions run_options;
    SearchOptions options;
    GHashTable *own_errors; /* claimed, and raised even with the sessions one after the other */
    gboolean stopped;       /* by the caller's progress */
} Verifier;

extern void verifier_init(Verifier *verifier, Scratch *scratch, const Scenario *variant,
                          const RunOptions *run_options, const SearchOptions *options);
extern void verifier_clear(Verifier *verifier);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verifier, verifier_clear)

/* Whether that error at this step is part of the program, and so costs it no work. */
extern gboolean verifier_allows(const Verifier *verifier, const Scenario *variant, const Step *step,
                                const char *sqlstate);

/* It owns its members, and borrows the variant. */
typedef struct Verification
{
    Search *search;
    Violation *failure; /* NULL if none was found */
    char *title;        /* of that */
} Verification;

/* With "to_the_end", lost work is the failure only if the search finds no violation. */
extern Verification *verify_variant(Verifier *verifier, const Scenario *variant,
                                    gboolean to_the_end, GError **error);

extern void verification_free(Verification *verification);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verification, verification_free)

#endif

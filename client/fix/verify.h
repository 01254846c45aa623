/*
 * verify.h
 *    A search that asks more than "isolate explore" does: nothing that the scenario
 *    declares is excused, and every transaction must get its work done.
 */
#ifndef ISOLATE_FIX_VERIFY_H
#define ISOLATE_FIX_VERIFY_H

#include "fix/meaning.h"
#include "search/search.h"

/* The sessions one after the other, and the same in reverse. */
#define SERIAL_RUNS 2

/* What all the verifications of one scenario share. */
typedef struct Verifier
{
    Scratch *scratch;
    Scenario *variant; /* borrowed */
    RunOptions run_options;
    SearchOptions options;
    GHashTable *origins; /* borrowed: those of the remedy in hand, from recipe_apply(); or NULL */

    Scenario *serial_scenarios[SERIAL_RUNS];
    Trace *serial[SERIAL_RUNS];

    /* Sets of digests: */
    GHashTable *own_errors;     /* those that the serial runs met */
    GHashTable *literal_errors; /* duplicate keys that the file spells out */
    GHashTable *serial_reads;   /* what a session had read when it met an error there */

    GArray *endings; /* Ending: those of the variant's serial orders, as far as they are known */
    gboolean has_all_endings;
    gboolean is_large; /* a short search does not find them all */
    gboolean met_gap;
    gboolean refuses_deadlocks; /* of a remedy, even one that is retried */
    gboolean stopped;           /* by the caller's progress */
} Verifier;

/* These make the serial runs, and may add to the errors that the variant's steps allow. */
extern void verifier_init(Verifier *verifier, Scratch *scratch, Scenario *variant,
                          const RunOptions *run_options, const SearchOptions *options);
extern void verifier_run_serially(Verifier *verifier);

extern void verifier_clear(Verifier *verifier);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verifier, verifier_clear)

/* Whether that error at this step is part of the program, and so costs it no work. */
extern gboolean verifier_allows(const Verifier *verifier, const Scenario *variant, const Step *step,
                                const char *sqlstate);

/* It owns its members, and borrows the variant. */
typedef struct Verification
{
    Search *search;
    Violation *failure;  /* NULL if none was found */
    char *title;         /* of that */
    const char *differs; /* else, what endings_differ() says */
} Verification;

/* Verifies the recipe's scenario; or with NULL, one that is to be fixed. */
extern Verification *verify_variant(Verifier *verifier, const Scenario *variant,
                                    const Recipe *recipe, GError **error);

extern void verification_free(Verification *verification);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verification, verification_free)

#endif

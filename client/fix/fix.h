/*
 * fix.h
 *    Tries remedies for a scenario's failure, and searches each in every order.
 */
#ifndef ISOLATE_FIX_FIX_H
#define ISOLATE_FIX_FIX_H

#include "fix/recipe.h"
#include "search/search.h"

/* For each search, unless the options give a budget: one slow remedy must not hide the rest. */
#define FIX_DEFAULT_SECONDS 20

/* Once a remedy holds, the wider ones are only alternatives, and each gets runs for this many
 * steps. */
#define FIX_ALTERNATIVE_STEPS 25000

typedef enum RemedyVerdict
{
    REMEDY_HOLDS,
    REMEDY_PARTIAL, /* it holds, but for what is incurable */
    REMEDY_FAILS,
    REMEDY_UNDECIDED /* its search was cut short */
} RemedyVerdict;

/* It owns all that it points to, but for its kind. */
typedef struct Remedy
{
    const char *kind; /* "row-lock", "serializable", ... */
    char *title;
    gboolean last_resort;
    RemedyVerdict verdict;
    char *reason;       /* why it does not hold; else NULL */
    GPtrArray *changes; /* Change */
    Scenario *scenario; /* with fresh claims if it holds */
    double orders;
    guint64 runs;
    Price price;
} Remedy;

/* It owns all that it points to. */
typedef struct Fix
{
    const Scenario *original; /* borrowed */
    Scenario *draft;          /* of that, to which the changes are made */
    int server_major;
    Violation *failure;   /* with its counterexample; NULL if none was found */
    char *title;          /* of that */
    GPtrArray *limits;    /* why a failure or a remedy may have been missed */
    GPtrArray *remedies;  /* Remedy: those that hold, the narrowest first */
    GPtrArray *rejected;  /* Remedy: the others that were tried */
    GPtrArray *caveats;   /* what the searches did not establish, a sentence each */
    GPtrArray *incurable; /* failures that take no race, a sentence each */
} Fix;

/*
 * Of the options, the jobs, budgets and progress apply to each search; the rest is ignored.
 * While a remedy is searched, its title is the description of the search's scenario.
 */
extern Fix *fix_run(Scratch *scratch, const Scenario *scenario, const RunOptions *run_options,
                    const SearchOptions *options, GError **error);

/* Whether every search came to a verdict. */
extern gboolean fix_is_complete(const Fix *fix);

/* Passed if a remedy holds, or there is nothing to fix. */
extern Status fix_status(const Fix *fix);

extern void fix_free(Fix *fix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fix, fix_free)

#endif

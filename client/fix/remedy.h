/*
 * remedy.h
 *    The remedies that were tried for a failure, and what came of each.
 */
#ifndef ISOLATE_FIX_REMEDY_H
#define ISOLATE_FIX_REMEDY_H

#include "fix/apply.h"
#include "search/search.h"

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
    Rank rank;
    gboolean adds_logic;
    GPtrArray *assumptions; /* about the application, a clause each */
    GPtrArray *notes;       /* that its search left, a sentence each */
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
    Scenario *variant;        /* of that, to which the changes are made */
    const char *product;
    Violation *failure;   /* with its counterexample; NULL if none was found */
    char *title;          /* of that */
    GPtrArray *limits;    /* why a failure or a remedy may have been missed */
    GPtrArray *remedies;  /* Remedy: those that hold, the best first */
    GPtrArray *rejected;  /* Remedy: the others that were tried */
    GPtrArray *caveats;   /* what the searches did not establish, a sentence each */
    GPtrArray *incurable; /* failures that take no race, a sentence each */
    gboolean has_more;    /* it left out some that could not be among those wanted */
    gboolean notes_fail; /* under --strict, there was no failure but a note, which a caveat tells */
} Fix;

#endif

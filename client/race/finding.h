/*
 * finding.h
 *    What makes two races the same finding, whatever values their requests carried.
 */
#ifndef ISOLATE_RACE_FINDING_H
#define ISOLATE_RACE_FINDING_H

#include "race/race.h"

/* A new copy with no comments, and with one ? for each value or list of values. */
extern char *sql_without_values(const char *sql);

/*
 * A new digest of the different queries and writes among the statements, without their values.
 * Their order, their number and the length of their lists do not count.
 */
extern char *statements_digest(const GPtrArray *statements);

/* A new array of the values in a statement's parameters: a string or null for each. */
extern json_t *statement_parameters(const RaceStatement *statement);

/* It borrows everything. */
typedef struct Finder
{
    Racer *racer;
    RaceResult *result;
    gboolean redacts; /* leaves out commands, paths, replies, row values and literals */

    /* Is lent each new finding, while the database is as it was before either request. */
    void (*found)(Race *race, gpointer data);
    gpointer data;

    const char *only_pair; /* if not NULL, the proxy races no pair that has another name */
} Finder;

/* The proxy's orders begin with the name of their pair of routes, and then this. */
#define PAIR_SEPARATOR '-'

/* A new name for a pair of routes, which stays the same when the application changes. */
extern char *pair_name(const char *const *routes, gboolean is_copy);

/*
 * As racer_race(), and gives a race its fingerprint.  The routes are NULL for commands.  With
 * routes, a gap names them, and a race whose fingerprint is known only adds to that one's count.
 */
extern gboolean finder_race(const Finder *finder, Request *a, Request *b, const char *const *routes,
                            GError **error);

/* By route; those in which only a reply's wording differs come last. */
extern void findings_sort(RaceResult *result);

/* A new string: "POST /pay against itself (outcome)". */
extern char *finding_title(const Race *race);

#endif

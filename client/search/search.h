/*
 * search.h
 *    Tries the interleavings of a scenario's sessions on the real server.
 */
#ifndef ISOLATE_SEARCH_SEARCH_H
#define ISOLATE_SEARCH_SEARCH_H

#include "search/driver.h"
#include "search/result.h"

#define SEARCH_MAX_JOBS 64

/* Is called every so often, from any thread but one at a time.  Returns FALSE to stop. */
typedef gboolean (*SearchProgress)(const Search *search, gpointer data);

typedef struct SearchOptions
{
    gboolean all;              /* go on after the first violation */
    gboolean no_reduce;        /* skip no order */
    gboolean whole_statements; /* never pause inside a step */
    gboolean declared_too;     /* what the scenario declares is a violation too */
    gboolean inspect_only;     /* confirm no violation, and so report none */
    gboolean allow_gaps;       /* what cannot be recorded or checked leaves it complete */
    guint jobs;                /* 0 for one for each processor */
    double max_seconds;        /* 0 for no limit */
    guint64 max_runs;          /* likewise */
    guint shard;               /* from 1; 0 for the whole search */
    guint shards;
    SearchProgress progress; /* may be NULL */
    gpointer data;

    /*
     * Is lent each run, which has no recording, as progress is called.  The database is as a run
     * that changed the catalogs left it.  Returns FALSE to stop.  May be NULL.
     */
    gboolean (*inspect)(const Attempt *attempt, Flows *flows, Scratch *scratch, gpointer data);
    gpointer inspect_data;
} SearchOptions;

/*
 * One job runs in the scratch database, and each further one in another like it.
 * Fails for a bad file or set-up; a server that fails later is one of the limits.
 */
extern Search *search_run(Scratch *scratch, const Scenario *scenario, const RunOptions *run_options,
                          const SearchOptions *options, GError **error);

/* The first violation that the scenario does not declare, or NULL. */
extern const Violation *search_first_failure(const Search *search);

/* Appends a new sentence for each note, unless given NULL.  Returns whether one of them fails the
 * search. */
extern gboolean search_tell_notes(const Search *search, GPtrArray *sentences);

extern gboolean search_is_complete(const Search *search);
extern Status search_status(const Search *search);

extern void search_free(Search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Search, search_free)

#endif

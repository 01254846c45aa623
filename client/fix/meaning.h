/*
 * meaning.h
 *    Whether a remedy leaves the tables and the catalogs as some serial order of the
 *    original does.  A search shows that a remedy has no race, and not that it does the same work.
 */
#ifndef ISOLATE_FIX_MEANING_H
#define ISOLATE_FIX_MEANING_H

#include "fix/recipe.h"
#include "search/driver.h"

/* Digests of how a run ended. */
typedef struct Ending
{
    guint64 objects; /* 0 if it left the catalogs alone */
    guint64 rows;    /* but for times, uuids and the ids of new rows */
    guint64 counts;  /* of each table's rows */
    gboolean varies; /* it used values that another order or a retry would change */
} Ending;

/* Adds that of a search's run to an array, unless it is there.  The database must be as it left it.
 */
extern void endings_add(GArray *endings, const Subject *subject, const char *own_object,
                        const Attempt *attempt, Flows *flows, Scratch *scratch);

/* What one of a remedy's endings has that no serial one does, "tables" or "catalogs"; or NULL. */
extern const char *endings_differ(const GArray *endings, const GArray *serial, gboolean only_waits);

#endif

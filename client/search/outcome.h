/*
 * outcome.h
 *    Digests by which a search counts outcomes, and knows one that it has met.  They are
 *    built on replay/outcome.h.
 */
#ifndef ISOLATE_SEARCH_OUTCOME_H
#define ISOLATE_SEARCH_OUTCOME_H

#include "search/space.h"

/* What has been seen not to repeat. */
typedef struct Untrusted
{
    Bits steps; /* written ones */
    gboolean tables;
} Untrusted;

/* Of its error and rows, in any order, leaving out the new values that these effects make. */
extern guint64 outcome_of_step(const TraceStep *step, guint effects);

/* Of the tables, likewise: those of the trace if it has them, else the iteration's changes. */
extern guint64 outcome_of_tables(const Trace *trace, const char *changes, guint effects);

/*
 * The digest of a whole run, the same under any renaming of twins.  *renamings is
 * the number of distinct outcomes that it stands for.  Numbers that are mere names are
 * renamed.  New times and uuids are left out, as is what is "untrusted"; with NULL, nothing is.
 */
extern guint64 outcome_of_run(const SearchSpace *space, const Trace *trace, const char *changes,
                              const Untrusted *untrusted, double *renamings);

#endif

/*
 * outcome.h
 *    Digests by which a search counts outcomes, and knows one that it has met.  They are
 *    built on replay/outcome.h.
 */
#ifndef ISOLATE_SEARCH_OUTCOME_H
#define ISOLATE_SEARCH_OUTCOME_H

#include "search/space.h"

/* Of its error and rows, in any order, leaving out the new values that these effects make. */
extern guint64 outcome_of_step(const TraceStep *step, guint effects);
extern guint64 outcome_of_tables(const Trace *trace);

/*
 * The digest of a whole run, the same under any renaming of twins.  *renamings is
 * the number of distinct outcomes that it stands for.  New times and uuids are left
 * out, as are the rows of the written steps in "untrusted"; with NULL, nothing is.
 */
extern guint64 outcome_of_run(const SearchSpace *space, const Trace *trace, guint64 tables,
                              const Bits *untrusted, double *renamings);

#endif

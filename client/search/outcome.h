/*
 * outcome.h
 *    Counting distinct outcomes.  An outcome is every step's SQLSTATE, tag and
 *    rows, in any order of the rows, with the final tables.
 */
#ifndef ISOLATE_SEARCH_OUTCOME_H
#define ISOLATE_SEARCH_OUTCOME_H

#include "search/course.h"

/* Digests, which are equal if what they stand for is. */
extern guint64 outcome_of_step(const TraceStep *step);
extern guint64 outcome_of_tables(const Trace *trace);

/* No two runs agree on a column of stamps, so only whether each is null counts. */
extern guint64 outcome_without_stamps(const Course *course, const TraceStep *step);

/*
 * The digest of a whole run, the same under any renaming of twins.  *renamings is
 * the number of distinct outcomes that it stands for.  The rows of the written
 * steps in "untrusted" are left out.
 */
extern guint64 outcome_of_run(const Course *course, const Trace *trace, guint64 tables,
                              const Bits *untrusted, double *renamings);

#endif

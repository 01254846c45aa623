/*
 * outcome.h
 *    Whether two outcomes are the same.  An outcome is all that a run gave: results,
 *    errors and tables, each under a label that its caller picks.  It borrows them, and
 *    knows nothing of what made them.
 *
 * The order of a result's rows counts only if its statement asks for one.
 */
#ifndef ISOLATE_REPLAY_OUTCOME_H
#define ISOLATE_REPLAY_OUTCOME_H

#include "engine/reply.h"
#include "replay/origins.h"

/* The values that a run drew from one sequence: from "first" up to, but without, "end". */
typedef struct Draw
{
    gint64 first;
    gint64 end;
} Draw;

typedef struct Outcome Outcome;

/*
 * The run, set-up and all, lay between these readings of the monotonic clock.  Outcomes
 * that are compared list the same sequences in "draws", which is taken over.
 */
extern Outcome *outcome_new(gint64 began, gint64 ended, GArray *draws);
extern void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

extern void outcome_add_table(Outcome *outcome, const char *name, const Result *contents);
extern void outcome_add_results(Outcome *outcome, guint64 label, const Reply *reply);
extern void outcome_add_text(Outcome *outcome, guint64 label, const char *text);

/* Its SQLSTATE, or that it has none; and its message, unless that tells of a conflict. */
extern void outcome_add_error(Outcome *outcome, guint64 label, const Reply *reply);

/* Says who left a cell in some row, whether or not it stayed there. */
extern void outcome_add_origin(Outcome *outcome, const char *cell, Writers writer);

/* They are the same, value for value. */
extern gboolean outcome_is_identical(const Outcome *a, const Outcome *b);

/* They differ in nothing but times, uuids and drawn numbers, so they may yet prove the same. */
extern gboolean outcome_is_like(const Outcome *a, const Outcome *b);

/*
 * One renaming of new values turns "a" into "b".  "Rehearsal" is an earlier run of the
 * same order as "b"; a time or uuid that both have is not new.  A sequence's values are
 * renamed only if "b" drew them from far beyond "a", where nothing else is.
 */
extern gboolean outcome_is_same(const Outcome *a, const Outcome *b, const Outcome *rehearsal);

/* They are the same, but for the columns in which "b" differs from its rehearsal. */
extern gboolean outcome_is_same_where_repeated(const Outcome *a, const Outcome *b,
                                               const Outcome *rehearsal);

/* Such a time looks as if it were not new, unless the rehearsal was a second earlier. */
extern gboolean outcome_has_whole_seconds(const Outcome *outcome);

/* A digest of the tag and rows, with all values of these kinds (NewKind) taken for one. */
extern guint64 outcome_digest(const Result *result, guint kinds, gboolean in_any_order);

#endif

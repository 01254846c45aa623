/*
 * owners.h
 *    Tells the requests' statements from those of pollers and other sessions, so that only
 *    the requests' are held, and only their writes stay undone.
 */
#ifndef ISOLATE_RACE_OWNERS_H
#define ISOLATE_RACE_OWNERS_H

#include "race/play.h"

typedef struct Owners Owners;

/* The connection must outlive it. */
extern Owners *owners_new(Connection *conductor);
extern void owners_free(Owners *owners);

/* Sends nothing for that long, and lets through from then on whatever has run by itself. */
extern gboolean owners_listen(Owners *owners, GTimeSpan span, GError **error);

/*
 * Runs the plan, and runs it again while it is unsure whose a write was.  Returns the last
 * run.  Counts the runs, and adds any remark, in the result.
 */
extern Play *owners_play(Owners *owners, const RunPlan *plan, RaceResult *result, GError **error);

/* For the last two runs, of one order.  Sets *foreign if "play" had another session's write. */
extern gboolean owners_compare(Owners *owners, const Play *play, const Play *other,
                               RaceResult *result, gboolean *foreign, GError **error);

/* Has the run a write that is not yet known to be a request's? */
extern gboolean owners_doubt(const Owners *owners, const Play *play);

/* Runs the plan once, for the caller to compare with its next run. */
extern Play *owners_play_once(Owners *owners, const RunPlan *plan, RaceResult *result,
                              GError **error);

/* Puts the sequences back.  That waits for the comparison: a row that is kept keeps its id. */
extern gboolean owners_rewind(Owners *owners, GError **error);

/* Notes what was let through.  It is a gap if that wrote a table which the run used. */
extern void owners_report(const Owners *owners, const Play *play, RaceResult *result);

#endif

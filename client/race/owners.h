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

/* A pair's runs lie between these.  They are counted in the result, which takes any remark. */
extern gboolean owners_begin_pair(Owners *owners, RaceResult *result, GError **error);
extern gboolean owners_end_pair(Owners *owners, GError **error);

/* Sends nothing for that long, and lets through from then on whatever has run by itself. */
extern gboolean owners_listen(Owners *owners, GTimeSpan span, GError **error);

/* The pair's first run, in which A goes before B. */
extern Play *owners_play_first(Owners *owners, const RunPlan *plan, GError **error);

/*
 * Runs the plan, and runs it again while it is unsure whose a write was.  Returns the last
 * run, which is marked as cut short if the pair can no longer be raced.
 */
extern Play *owners_play(Owners *owners, const RunPlan *plan, GError **error);

/* Has the run proved to have another session's write among its rows? */
extern gboolean owners_mixed(const Owners *owners, const Play *play);

/* Calls occasional_find() on the pair's runs. */
extern gboolean owners_find_occasional(const Owners *owners, GHashTable *reads);

/* Names the pollers.  With a plan, the pair seems safe: adds a gap if one could hide a race. */
extern gboolean owners_check_pollers(Owners *owners, const RunPlan *plan, GError **error);

#endif

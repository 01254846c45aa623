/*
 * lap.h
 *    The observer's part in a search, where one run's sessions go through the
 *    scenario again and again.  See extension/api/search.c.
 */
#ifndef ISOLATE_RUN_LAP_H
#define ISOLATE_RUN_LAP_H

#include "run/settle.h"

/* What the extension made of one lap.  The strings point into the text. */
typedef struct Lap
{
    char *text;
    const char *anomalies; /* codes, each followed by "?" if it is uncertain, and a space */
    const char *gap;       /* empty if there is none */
    const char *conflicts;
    guint64 tables; /* a digest of them as the lap left them */
    gboolean changed_catalogs;
    gboolean changed_sessions;
    gboolean changed_sizes; /* known only if it was rewound */
    gboolean is_void;       /* its plans may have been out of date, so it must be run again */
    gboolean drew_random;
    gboolean filled_log; /* so that the next lap needs a new run */
} Lap;

/*
 * Starts recording, and saves the tables.  *can_rewind is false if they are too
 * large.  The sessions must connect afterwards; see extension/search/gate.c.
 */
extern gboolean lap_prepare(Connection *observer, gboolean by_session, gboolean *can_rewind,
                            GError **error);

/* Ends a lap.  Conflicts are found among the first "nsteps" steps. */
extern gboolean lap_turn(Connection *observer, guint nsteps, gboolean rewind, Lap *lap,
                         GError **error);

/* Drops the recording, and the functions that lap_prepare() declared. */
extern gboolean lap_finish(Connection *observer, GError **error);

extern void lap_clear(Lap *lap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lap, lap_clear)

#endif

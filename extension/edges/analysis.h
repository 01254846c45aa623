/*
 * Bringing this backend's history up to date with the recording.
 */
#ifndef ISOLATE_EDGES_ANALYSIS_H
#define ISOLATE_EDGES_ANALYSIS_H

#include "history/history.h"

/* Sets "history", which is empty if the database has no recording. */
extern void analysis_update(void);

/*
 * Its two halves.  The first gives up, and returns false, past that many
 * transactions or that much effort.  The second adds what open ones imply, which is
 * worked out anew each time.
 */
extern bool analysis_catch_up(int max_transactions, int64 max_effort);
extern void analysis_add_tentative(void);

/*
 * Start a history of events that the caller chooses.  With history_memory current,
 * it passes each to ingest_event(), and each transaction that ends to the second
 * function; and then it calls the third.
 */
extern void analysis_begin_window(void);
extern void analysis_take_ended(Transaction *transaction);
extern void analysis_finish(void);

/* Free the history. */
extern void analysis_forget(void);

/* Start a new history, of what is logged from now on.  No recorded transaction may be open. */
extern void analysis_begin_round(void);

/* Why the verdict is incomplete, as a palloc'd list of strings; NIL if it is not. */
extern List *analysis_gaps(void);

/* The same, without looking for sessions that lack the library. */
extern List *analysis_known_gaps(void);

/* The findings as they are listed: certain ones first, and otherwise as they arose. */
extern List *analysis_findings(bool anomalies);

#endif

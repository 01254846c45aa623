/*
 * The points inside a step, and pausing at those that its tag names.  A search
 * logs each point that it passes, for search/points.c to choose among.
 */
#ifndef ISOLATE_SEARCH_PAUSE_H
#define ISOLATE_SEARCH_PAUSE_H

#include "capture/running.h"
#include "common/protocol.h"

extern void pause_init(void);

/*
 * A raced message has no tag.  This is told of its points instead, and may stop there.
 * It then returns the turn in which the message went on, and else 0.
 */
extern int32 (*raced_point)(const RunningStatement *statement, PointKind kind);

/* Call once a statement has been analysed.  Before the first of a step, it may pause. */
extern void pause_before_statement(void);

/* Does the step have points here?  If so, this counts one of that kind and returns its count. */
extern int32 pause_count(PointKind kind);

extern bool pause_is_asked(PointKind kind, int32 count);

/* Logs the point of the running statement, and first pauses if that was asked for. */
extern void pause_pass(PointKind kind, int32 count);

/* Did the client make this database for itself?  No other is searched, or has pauses. */
extern bool database_is_scratch(void);

#endif

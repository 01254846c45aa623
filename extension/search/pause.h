/*
 * The points inside a step, and pausing at those that its tag names.  A search
 * logs each point that it passes, for search/points.c to choose among.
 */
#ifndef ISOLATE_SEARCH_PAUSE_H
#define ISOLATE_SEARCH_PAUSE_H

extern void pause_init(void);

/* Did the client make this database for itself?  No other is searched, or has pauses. */
extern bool database_is_scratch(void);

#endif

/*
 * orders.h
 *    Lists every interleaving of a scenario's sessions, in isolationtester's sequence:
 *    as words in a dictionary, whose letters are the sessions.
 */
#ifndef ISOLATE_SEARCH_ORDERS_H
#define ISOLATE_SEARCH_ORDERS_H

#include "scenario/scenario.h"

/* How many there are; exact while a double can be. */
extern double orders_estimate(const Scenario *scenario);

/* The same, or G_MAXUINT if more. */
extern guint orders_count(const Scenario *scenario);

/* A new array of Move: each session in turn.  The scenario's steps must be grouped that way. */
extern GArray *orders_first(const Scenario *scenario);

/* Changes it to the next order that differs within the first length moves, if there is one. */
extern gboolean orders_next(GArray *moves, guint length);

#endif

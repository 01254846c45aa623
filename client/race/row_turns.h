/*
 * row_turns.h
 *    Two statements that each lock several rows can deadlock, if they take them in opposite
 *    orders.  To show that, it is enough to stop one after each of its rows, and let the other run.
 */
#ifndef ISOLATE_RACE_ROW_TURNS_H
#define ISOLATE_RACE_ROW_TURNS_H

#include "race/play.h"

#define MAX_ROW_TURNS 50

/* For each such two, the beginning of an order, up to the turn in which the first starts. */
extern GHashTable *row_turns_new(void);
extern void row_turns_find(GHashTable *beginnings, const Play *play);

/* A new order, in which the other request goes on after that many rows. */
extern GByteArray *row_turns_order(const GByteArray *beginning, guint rows);

/* Was the statement still under way then? */
extern gboolean row_turns_stopped(const GByteArray *beginning, guint rows, const Play *play);

#endif

/*
 * describe.h
 *    Turns runs into what a report shows, and orders into tokens and back.
 */
#ifndef ISOLATE_RACE_DESCRIBE_H
#define ISOLATE_RACE_DESCRIBE_H

#include "race/play.h"

extern RaceRun *describe_play(const Play *play);

/* Adds a RaceStatement for each entry of the two requests. */
extern void describe_entries(GPtrArray *statements, const GPtrArray *entries);

/* A new sentence on the play's cycle, whose statements it marks in the run; NULL if it has none. */
extern char *describe_cycle(const Play *play, RaceRun *run);

/* The table on which the play has a lost update, or NULL.  It belongs to the play. */
extern const char *describe_lost_update(const Play *play);

/* A token such as "A2B3A" says how many turns each takes.  Returns the side of each, or NULL. */
extern GByteArray *order_parse(const char *token, GError **error);

#endif

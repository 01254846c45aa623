/*
 * pair.h
 *    The search of one pair of requests, and its verdict.
 */
#ifndef ISOLATE_RACE_PAIR_H
#define ISOLATE_RACE_PAIR_H

#include "race/options.h"
#include "race/owners.h"

/* As racer_race().  It waits "patience" after the first responses, to learn of later work. */
extern gboolean pair_race(Owners *owners, const RaceOptions *options, Request *const *requests,
                          GTimeSpan patience, RaceResult *result, GError **error);

#endif

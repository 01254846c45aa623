/*
 * pair.h
 *    The search of one pair of requests, and its verdict.
 */
#ifndef ISOLATE_RACE_PAIR_H
#define ISOLATE_RACE_PAIR_H

#include "race/options.h"
#include "race/owners.h"

/* As racer_race(). */
extern gboolean pair_race(Owners *owners, const RaceOptions *options, Request *const *requests,
                          RaceResult *result, GError **error);

#endif

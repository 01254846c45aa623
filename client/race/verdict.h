/*
 * verdict.h
 *    Whether one order of a pair is a race.
 */
#ifndef ISOLATE_RACE_VERDICT_H
#define ISOLATE_RACE_VERDICT_H

#include "race/trial.h"

/* May run more orders to be sure.  Sets the pair's race, and ends the pair if that is grave. */
extern gboolean verdict_judge(Pair *pair, const Play *play, GError **error);

#endif

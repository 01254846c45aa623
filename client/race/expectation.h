/*
 * expectation.h
 *    What a serial order of the real requests leaves in the tables, as SQL for an export.
 */
#ifndef ISOLATE_RACE_EXPECTATION_H
#define ISOLATE_RACE_EXPECTATION_H

#include "race/judge.h"

/* A new object: "growth" has a number of rows for each table, and "rows" a list of conditions. */
extern json_t *expectation_new(const Baseline *serial);

/*
 * A new array with a condition for each serial order; or NULL.  The database must be as it
 * was before the requests.
 */
extern json_t *expectations_spell(const Race *race, Connection *observer);

#endif

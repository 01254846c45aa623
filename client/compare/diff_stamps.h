/*
 * diff_stamps.h
 *    Taking a run's own times and uuids out of its rows, so that they compare
 *    equal to another run's.  See stamps.h.
 */
#ifndef ISOLATE_COMPARE_DIFF_STAMPS_H
#define ISOLATE_COMPARE_DIFF_STAMPS_H

#include "compare/diff.h"

/*
 * New rows in which each member of the set is "(new uuid)", or "(time 1)" for the
 * earliest time among these rows, and so on.
 */
extern json_t *rows_without_stamps(json_t *rows, GHashTable *stamps);

#endif

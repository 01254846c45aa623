/*
 * stamps.h
 *    Rows in which a run changed nothing but a time of last use.
 */
#ifndef ISOLATE_RACE_STAMPS_H
#define ISOLATE_RACE_STAMPS_H

#include "race/play.h"

/* A new array that borrows the play's other rows. */
extern GPtrArray *stamps_leave_out(const Play *play);

/* A new table that borrows the play's rows: each version of an updated row, by the other. */
extern GHashTable *rows_pair_versions(const Play *play);

#endif

/*
 * A scene's row locks, from what the heap answered to each recorded lock and write.
 */
#ifndef ISOLATE_INSPECT_ROWS_H
#define ISOLATE_INSPECT_ROWS_H

#include "history/locking.h"
#include "inspect/scene.h"

/* The party's last attempt on a row that another had touched, or NULL. */
extern const RowLock *rows_last_attempt(const Scene *scene, const Party *party);

/* The holder's lock or write that stands in the way of the attempt, or NULL if it has none. */
extern Lock *rows_obstacle(Scene *scene, Party *holder, const RowLock *attempt);

/* Adds the party's row locks.  Past the limit, one lock stands for the rest of a table and mode. */
extern void rows_add(Scene *scene, Party *party, int limit);

#endif

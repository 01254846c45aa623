/*
 * Who holds what, and who waits for whom.  Both functions return a palloc'd
 * list of Locks, and need a history that is up to date.
 */
#ifndef ISOLATE_INSPECT_LOCKS_H
#define ISOLATE_INSPECT_LOCKS_H

#include "history/locking.h"
#include "inspect/scene.h"

/* Of the other sessions.  Lists up to max_rows row locks of each, and any that are waited for. */
extern List *locks_now(int max_rows);

/* The requests on the deadlock's cycle, and the locks that they waited for. */
extern List *locks_of_deadlock(const Deadlock *deadlock);

#endif

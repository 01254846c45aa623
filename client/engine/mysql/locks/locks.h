/*
 * locks.h
 *    InnoDB's locks and the server's metadata locks, as the engine's observer reports them.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_LOCKS_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_LOCKS_H

#include "engine/mysql/scratch.h"

/* What is remembered from one reading to the next.  The caller keeps it in MyScratch.locks. */
typedef struct MyLocks MyLocks;

extern MyLocks *locks_new(MyScratch *scratch);
extern void locks_free(MyLocks *locks);

/*
 * As ObserverOps.find_blockers, from one reading.  A cycle that will stand is left out of
 * lock_waits.  It keeps the connections' LockNews, which each statement must start afresh.
 */
extern gboolean locks_find_blockers(Sessions *sessions, const Pending *pending, gboolean every_wait,
                                    SessionSet *lock_waits, GError **error);

/* Before each run. */
extern void locks_forget(MyLocks *locks);

/* Just before each statement of a session, if the run's locks will be read. */
extern void locks_note_statement(MyLocks *locks, const MyConnection *connection);

/* As ObserverOps.read_locks. */
extern gboolean locks_read(Scratch *scratch, LockReading *reading, GError **error);

#endif

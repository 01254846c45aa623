/*
 * conflicts.h
 *    Which steps of one of a search's iterations could not have changed places.
 */
#ifndef ISOLATE_ENGINE_MYSQL_CONFLICTS_H
#define ISOLATE_ENGINE_MYSQL_CONFLICTS_H

#include "engine/mysql/graph/recorder.h"
#include "engine/mysql/saved.h"

typedef struct Conflicts Conflicts;

/* For one iteration.  It borrows both. */
extern Conflicts *conflicts_new(const Saved *saved, Recorder *recorder);
extern void conflicts_free(Conflicts *conflicts);

/* As for a MyWitness. */
extern void conflicts_note_sent(Conflicts *conflicts, const MyConnection *connection);
extern void conflicts_note_replied(Conflicts *conflicts, const MyConnection *connection,
                                   const Reply *reply);

/* What its step does from here on is a further part. */
extern void conflicts_note_resumed(Conflicts *conflicts, const MyConnection *connection);

/* The part that it has in hand has waited, or has let another go on. */
extern void conflicts_note_wait(Conflicts *conflicts, const MyConnection *connection);

/* The waits are tangled if one session has a part in two, or if any is given up. */
extern void conflicts_note_blockers(Conflicts *conflicts, const Sessions *sessions);

extern SavedSet conflicts_written(const Conflicts *conflicts);

/* Sets the flags, and appends the lines of draws, conflicts and points; see common/protocol.h. */
extern void conflicts_tell(const Conflicts *conflicts, Turning turning, Iteration *iteration,
                           GString *lines);

#endif

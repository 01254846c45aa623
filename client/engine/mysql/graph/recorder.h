/*
 * recorder.h
 *    Records a run on a server that has no extension.  While the run goes on, the recorder
 *    only keeps each statement with its answer, and reads the uncommitted rows at each rest.
 *    The rest is worked out when the recording is read; docs/mysql-graph.md says how.
 *
 * What it cannot follow is a gap in the recording, and no failure.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_RECORDER_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_RECORDER_H

#include "engine/mysql/graph/lookup.h"
#include "engine/mysql/scratch.h"

typedef struct Recorder Recorder;

/* It connects when it first needs to, and must be freed before the databases are dropped. */
extern Recorder *recorder_new(MyScratch *scratch);
extern void recorder_free(Recorder *recorder);

/*
 * After the set-up, forgets the last recording and begins another.  A caller that has only put
 * the rows back since the last one says so, which spares reading the catalog.
 */
extern gboolean recorder_begin(Recorder *recorder, Unit unit, gboolean same_schema, GError **error);

/* As for a MyWitness.  A statement with no step counts only if it ends a transaction. */
extern void recorder_sent(Recorder *recorder, const MyConnection *connection);
extern void recorder_replied(Recorder *recorder, const MyConnection *connection,
                             const Reply *reply);

/* NULL if the statement is none.  It lasts until the next recording begins. */
extern const Lookup *recorder_lookup(Recorder *recorder, const char *sql);

/* The session's connection was ended, and its transaction has been rolled back. */
extern void recorder_disconnected(Recorder *recorder, const MyConnection *connection);

/* Every session has its answer or is blocked.  This must come between any two statements. */
extern gboolean recorder_rest(Recorder *recorder, GError **error);

/* As ObserverOps.read_recording. */
extern gboolean recorder_read(Recorder *recorder, Recording *recording, gboolean brief,
                              GError **error);

/* Sets new strings, as Iteration has them. */
extern gboolean recorder_judge(Recorder *recorder, char **anomalies, char **gap, GError **error);

#endif

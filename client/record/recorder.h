/*
 * recorder.h
 *    A recording of the user's own database: what must be set up for it, and undone afterwards.
 *
 * The lock of lock.h, held by the recorder's connection, guards the database's preload list.
 * A copy of the list that is found under that lock was left by a recorder that died.
 */
#ifndef ISOLATE_RECORD_RECORDER_H
#define ISOLATE_RECORD_RECORDER_H

#include "record/substance.h"
#include "scenario/vocabulary.h"

#define RECORDER_LEFT_A_MESS                                                                       \
    "the preload list may still name isolate, until \"isolate record --cleanup\" is run: "

typedef struct RecorderOptions
{
    Unit unit;
    char *max_log_size;        /* a value for isolate.max_log_size, or NULL */
    gboolean reconnect;        /* end the idle sessions that lack the library, as a pool's are */
    gboolean may_install_late; /* the caller needs the extension only after the stop */

    /* Is lent each line of progress. */
    void (*tell)(const char *line);
} RecorderOptions;

typedef struct Recorder Recorder;

/* dbname is what psql's -d takes, and must lead to a superuser.  The options must outlive it. */
extern Recorder *recorder_open(const char *dbname, const RecorderOptions *options, GError **error);

/* Both add to the result the sessions that lack the library. */
extern gboolean recorder_start(Recorder *recorder, RecordResult *result, GError **error);
extern gboolean recorder_stop(Recorder *recorder, RecordResult *result, GError **error);

/* In place of those two, where a follower starts the recording.  Unless it stops, that goes on. */
extern gboolean recorder_meet_strangers(Recorder *recorder, RecordResult *result, GError **error);
extern gboolean recorder_visit(Recorder *recorder, gboolean stops, RecordResult *result,
                               GError **error);

/* The connection belongs to the recorder, and stopping may replace it. */
extern Connection *recorder_observer(const Recorder *recorder);

/* Leaves the database as it was found, after an interrupt too, and frees the recorder. */
extern gboolean recorder_close(Recorder *recorder, GError **error);

/* A new connection that holds the lock, preloads nothing, and outlasts an interrupt. */
extern Connection *recorder_connect_rescuer(const char *dbname, GError **error);

/* Does that for a recorder that died, even if the library is gone.  Says if there was one. */
extern gboolean recorder_clean_up(const char *dbname, gboolean *found, GError **error);

#endif

/*
 * follower.h
 *    Records every database whose name matches a pattern, including those that are made later.
 *    It stays connected only to the database "postgres", so the others can be cloned and dropped.
 *    extension/log/follow.c is the server's half.
 */
#ifndef ISOLATE_RECORD_FOLLOWER_H
#define ISOLATE_RECORD_FOLLOWER_H

#include "record/recorder.h"

/* Is lent a connection to a database that has a recording, and the extension. */
typedef gboolean (*Analyse)(Connection *observer, RecordResult *part, gpointer data,
                            GError **error);

typedef struct Follower Follower;

/* In all of these, dbname is what psql's -d takes.  A * in the database's name matches any text. */
extern gboolean follower_is_pattern(const char *dbname);

/* Whether the server is known to have no such database. */
extern gboolean follower_finds_none(const char *dbname);

/* The options must outlive it. */
extern Follower *follower_open(const char *dbname, const RecorderOptions *options, Analyse analyse,
                               gpointer data, GError **error);

/* Adds to the result the sessions that lack the library. */
extern gboolean follower_start(Follower *follower, RecordResult *result, GError **error);

/* Waits briefly, and analyses any database that is about to be dropped.  FALSE once it is lost. */
extern gboolean follower_serve(Follower *follower);

/* Analyses the databases that are left, and merges what each showed into the result. */
extern gboolean follower_stop(Follower *follower, RecordResult *result, GError **error);

/* Leaves the server as it was found, and frees the follower. */
extern gboolean follower_close(Follower *follower, GError **error);

/* Undoes what a recorder of these databases left when it died, whether it followed them or not. */
extern gboolean follower_clean_up(const char *dbname, gboolean *found, GError **error);

#endif

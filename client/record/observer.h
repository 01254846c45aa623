/*
 * observer.h
 *    A recorder's own connections to the user's server, and the extension as they need it.
 */
#ifndef ISOLATE_RECORD_OBSERVER_H
#define ISOLATE_RECORD_OBSERVER_H

#include "engine/postgres/connection.h"

/* Declares a function of the library for this session alone.  That needs no extension. */
#define TEMPORARY_FUNCTION(name, signature)                                                        \
    "CREATE OR REPLACE FUNCTION pg_temp.isolate_" name signature                                   \
    " LANGUAGE c STRICT AS 'isolate', 'isolate_" name "';"

typedef enum ObserverKind
{
    OBSERVER_PLAIN,
    OBSERVER_STEADY, /* outlasts an interrupt */
    OBSERVER_RESCUER /* and preloads nothing, so it gets in where a missing library keeps others out
                      */
} ObserverKind;

/* dbname is what psql's -d takes.  The library is loaded if it can be. */
extern Connection *observer_connect(const char *dbname, ObserverKind kind, GError **error);

/* Sets *answer to whether the query returns a row. */
extern gboolean observer_ask(Connection *observer, const char *sql, gboolean *answer,
                             GError **error);

/* Fails, with advice, unless the server has this version of the library.  Sets its log's limit. */
extern gboolean observer_load(Connection *observer, const char *max_log_size, GError **error);

/* Sets *squatted if the schema "isolate" belongs to an ordinary role. */
extern gboolean observer_check_schema(Connection *observer, gboolean *squatted, GError **error);

/* Creates the extension if it is missing.  An ordinary role's schema is renamed meanwhile. */
extern gboolean observer_install(Connection *observer, GError **error);

/* Undoes that, whoever did it, and then sets *found.  With discard or *found, frees the recording.
 */
extern gboolean observer_uninstall(Connection *observer, gboolean discard, gboolean *found,
                                   GError **error);

#endif

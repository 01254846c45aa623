/*
 * shadow.h
 *    A copy of the scratch database, in which a statement can be tried on any rows, and is then
 *    rolled back.  The server thus says what the statement does, and nothing here models SQL.
 *
 * Every answer is kept, and belongs to the shadow.  After a failure, no trial is possible.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_SHADOW_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_SHADOW_H

#include "engine/mysql/graph/catalog.h"
#include "engine/mysql/scratch.h"

typedef struct Shadow Shadow;

/* What a session's SET statements have made of it. */
typedef struct Settings
{
    const struct Settings *earlier;
    const char *sql;
    Level level;
} Settings;

/* A statement, with all that decides what it does but the rows. */
typedef struct Trial
{
    const char *sql;
    const Traits *traits;
    const Settings *settings;
    const char *clock; /* an expression for its time, or NULL if it reads none */
    guint64 last_id;   /* LAST_INSERT_ID() */

    /*
     * By table, or NULL: the automatic values that it is to get, with commas between them.
     * After the last they go on one by one.  There is no array if it does not write.
     */
    const char **next_ids;
} Trial;

typedef struct Written
{
    Row *row;
    const Image *image; /* the same as before, if an update matched it and changed nothing */
} Written;

typedef struct Effect
{
    gboolean possible; /* FALSE if the rows could not stand together, as under a unique key */
    int error;
    const char *message;
    guint64 answer;  /* see shadow_digest() */
    guint64 order;   /* of its rows, if it asks for one */
    GArray *written; /* by row */
    guint64 last_id;
    guint64 drawn_id; /* the first automatic value, or 0 */
} Effect;

/* The connection and the catalog must outlive it.  It is built when first needed. */
extern Shadow *shadow_new(const MyScratch *scratch, Connection *connection, Connection *observer,
                          Catalog *catalog);
extern void shadow_free(Shadow *shadow);

/* Why it cannot stand for the real database, or NULL; and the failure that lost it its connection,
 * or NULL. */
extern const char *shadow_gap(const Shadow *shadow);
extern const GError *shadow_error(const Shadow *shadow);

extern guint shadow_count_answers(const Shadow *shadow);

/* Of a reply's error, tags and rows, whatever their order. */
extern guint64 shadow_digest(const Reply *reply);

/* Those of a new session, if earlier is NULL, after one more statement. */
extern const Settings *shadow_settings(Shadow *shadow, const Settings *earlier, const char *sql);

extern const Effect *shadow_try(Shadow *shadow, const Trial *trial, const State *state);

/* Whether it reads a table without a lock, and so opens a snapshot at REPEATABLE READ. */
extern gboolean shadow_takes_snapshot(Shadow *shadow, const Trial *trial, const State *state);

/* NULL if it does not write the row. */
extern const Written *effect_on(const Effect *effect, const Row *row);

#endif

/*
 * connection_private.h
 *    What the parts of a connection share: connection.c, exchange.c, answer.c and wire.c.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_CONNECTION_PRIVATE_H
#define ISOLATE_ENGINE_POSTGRES_CONNECTION_PRIVATE_H

#include <libpq-fe.h>

#include "engine/connection.h"

/* How the comment starts that is added to a step's SQL. */
#define STEP_COMMENT "\n/* isolate: step="

typedef struct PgConnection
{
    Connection base;
    char *conninfo;
    PGconn *pq;                      /* NULL once hung up */
    int exit_socket;                 /* after that, a copy of its socket; or -1 */
    PostgresPollingStatusType stage; /* of connecting */
    gboolean uninterruptible;
    gboolean may_pause; /* its last message asked to */
    guint row_limit;
    Result *result;      /* the one whose rows are arriving */
    GPtrArray *prepared; /* the SQL of each statement, whose name is its index */
    GString *wire;       /* while a message is traced */
    FILE *wire_file;
} PgConnection;

#define PG(connection) ((PgConnection *) (connection))

extern const ConnectionOps postgres_connection;
extern gboolean connections_poll(Connection *const *connections, guint count, gint64 deadline,
                                 GError **error);

static inline char *
copy_text(const char *text)
{
    return text != NULL ? g_utf8_make_valid(text, -1) : NULL;
}

/* Fails with the server's last error, or else with libpq's. */
extern gboolean connection_fail(const Connection *connection, const char *what, GError **error);

/* Adds to the connection's reply.  Returns whether another result can follow without more input. */
extern gboolean answer_take(Connection *connection, PGresult *answer);

/* The second sets the connection's protocol, if the first was called. */
extern void wire_begin(PgConnection *connection);
extern void wire_end(PgConnection *connection);

/* libpq's notice receiver, whose data is the connection. */
extern void answer_take_notice(void *data, const PGresult *notice);

#endif

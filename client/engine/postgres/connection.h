/*
 * connection.h
 *    A connection to the server.  Nothing here waits without a deadline, and
 *    an interrupt ends any wait.  The caller owns each Reply and string returned.
 *
 * Deadlines are times of g_get_monotonic_time().
 */
#ifndef ISOLATE_ENGINE_POSTGRES_CONNECTION_H
#define ISOLATE_ENGINE_POSTGRES_CONNECTION_H

#include "engine/postgres/reply.h"

#define ALL_ROWS G_MAXUINT

typedef struct Connection Connection;

/*
 * What the backend has said about lock waits during the current message.  It
 * speaks only with log_lock_waits on and client_min_messages at "log".
 */
typedef struct LockNews
{
    gboolean checked;    /* it waits, and has been through its one deadlock check */
    gboolean deadlocked; /* it met a deadlock, hard or soft */
    guint grants;        /* waits that have ended */
    guint count;         /* of all such messages */
} LockNews;

extern Connection *connection_open(const char *conninfo, GError **error);

/* The two halves of connection_open(), to let several backends start at once. */
extern Connection *connection_dial(const char *conninfo);
extern gboolean connections_establish(Connection *const *connections, guint count, GError **error);

/* Tells the backend to exit.  Only connection_await_exit() and freeing may follow. */
extern void connection_hang_up(Connection *connection);

/* Hangs up, and waits until the backend has exited, and so holds no lock. */
extern gboolean connection_await_exit(Connection *connection, GError **error);

extern void connection_free(Connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_free)

/* For clean-up: a connection that goes on working after an interrupt. */
extern Connection *connection_open_uninterruptible(const char *conninfo, GError **error);

/* Sends a message.  Its results will keep up to row_limit rows each. */
extern gboolean connection_send(Connection *connection, const char *sql, guint row_limit,
                                GError **error);

/* The values of $1, $2, ...  A type is an oid or 0, and a text may be NULL. */
typedef struct Parameters
{
    guint count;
    const guint *types;
    const char *const *texts;
} Parameters;

/* The same with parameters.  If there are any, the SQL must be one statement. */
extern gboolean connection_send_with(Connection *connection, const char *sql,
                                     const Parameters *parameters, guint row_limit, GError **error);

/* Takes in whatever has arrived, without waiting.  Fails if the connection is lost. */
extern gboolean connection_receive(Connection *connection, GError **error);

/* Waits until one of the connections has input, or until the deadline. */
extern gboolean connections_poll(Connection *const *connections, guint count, gint64 deadline,
                                 GError **error);

/* Receives until the reply is whole or the deadline has passed. */
extern gboolean connection_await(Connection *connection, gint64 deadline, GError **error);

/* Is lent each notice as libpq words it, with the number of results and errors before it. */
typedef void (*Listener)(gpointer data, const char *text, guint position);

/* While there is a listener, a backend that exits with an error ends its reply, and is no failure.
 */
extern void connection_listen(Connection *connection, Listener listener, gpointer data);

typedef struct Notification
{
    int sender; /* a pid */
    char *channel;
    char *payload;
} Notification;

/* Takes the next NOTIFY that has reached an idle connection.  The caller frees its strings. */
extern gboolean connection_next_notification(Connection *connection, Notification *notification);

/* Whether the reply to the last message is still incomplete. */
extern gboolean connection_is_busy(const Connection *connection);
extern Reply *connection_take_reply(Connection *connection);

/* Runs SQL of the client's own, for which an error or a long silence is a failure. */
extern Reply *connection_query(Connection *connection, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
extern gboolean connection_execute(Connection *connection, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/*
 * Prepares a statement, unless this very string has been.  The string must last
 * while the connection is used, and DISCARD ALL must not come before a use of it.
 */
extern gboolean connection_prepare(Connection *connection, const char *sql, GError **error);

/* Sends prepared statements as one message, in which an error skips the rest.  All rows are held.
 */
extern gboolean connection_send_prepared(Connection *connection, const GPtrArray *statements,
                                         guint row_limit, GError **error);

/* As connection_query(), for a statement that is worth preparing. */
extern Reply *connection_call(Connection *connection, const char *sql, const Parameters *parameters,
                              GError **error);

/* Waits for the reply to such SQL, after connection_send(). */
extern Reply *connection_collect(Connection *connection, GError **error);

extern const char *connection_conninfo(const Connection *connection);
/* The second returns a new array of the protocol messages since the first; without it, NULL. */
extern void connection_begin_trace(Connection *connection);
extern GPtrArray *connection_end_trace(Connection *connection);

extern int connection_pid(const Connection *connection);
extern int connection_server_major(const Connection *connection);
extern gboolean connection_is_open(const Connection *connection);

/* Whether the server has closed an idle connection.  Sends nothing, and does not wait. */
extern gboolean connection_is_lost(Connection *connection);
extern gboolean connection_in_transaction(const Connection *connection);
extern LockNews connection_lock_news(const Connection *connection);

/* Adds what leads to this very server again: its address, and the password that worked. */
extern void connection_pin(const Connection *connection, GString *conninfo);

#endif

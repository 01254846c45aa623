/*
 * connection.h
 *    Opening and closing connections to PostgreSQL, and what only they can do.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_CONNECTION_H
#define ISOLATE_ENGINE_POSTGRES_CONNECTION_H

#include "engine/connection.h"

extern Connection *connection_open(const char *conninfo, GError **error);

/* For isolate's own SQL.  It tries the hosts as psql does, and no transaction of it times out. */
extern Connection *connection_open_observer(const char *conninfo, GError **error);

/* The same, for clean-up: it goes on working after an interrupt. */
extern Connection *connection_open_uninterruptible(const char *conninfo, GError **error);

/* The two halves of connection_open(), to let several backends start at once. */
extern Connection *connection_dial(const char *conninfo);
extern gboolean connections_establish(Connection *const *connections, guint count, GError **error);

/* Tells the backend to exit.  Only connection_await_exit() and freeing may follow. */
extern void connection_hang_up(Connection *connection);

/* Hangs up, and waits until the backend has exited, and so holds no lock. */
extern gboolean connection_await_exit(Connection *connection, GError **error);

extern void connection_free(Connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_free)

/* As connection_query(), with values for $1, $2, ...  It prepares the string, which must last. */
extern Reply *connection_call(Connection *connection, const char *sql, int count,
                              const char *const *texts, GError **error);

/* To follow DISCARD ALL. */
extern void connection_forget_prepared(Connection *connection);

extern const char *connection_conninfo(const Connection *connection);
extern int connection_server_major(const Connection *connection);
extern gboolean connection_is_open(const Connection *connection);

/* One of those that the server reports as they change; NULL once the connection is closed. */
extern const char *connection_setting(const Connection *connection, const char *name);

/* A new string literal. */
extern char *connection_quote(const Connection *connection, const char *text);

/* Whether the server has closed an idle connection.  Sends nothing, and does not wait. */
extern gboolean connection_is_lost(Connection *connection);

/* Adds what leads to this very server again: its address, and the password that worked. */
extern void connection_pin(const Connection *connection, GString *conninfo);

/* As ObserverOps.roll_back_prepared. */
extern gboolean connection_roll_back_prepared(Connection *observer, GPtrArray *gids,
                                              GError **error);

#endif

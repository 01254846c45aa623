/*
 * send.h
 *    Sends a scenario's SQL together with its values.
 */
#ifndef ISOLATE_RUN_SEND_H
#define ISOLATE_RUN_SEND_H

#include "run/trace.h"

/* A new string: the SQL with the comment that tells the extension its step and unit. */
extern char *send_tag(const char *sql, const TraceStep *step);

/* As connection_send().  The parameters are an array of Value, or NULL. */
extern gboolean send_sql(Connection *connection, const char *sql, const GPtrArray *parameters,
                         guint row_limit, GError **error);

/* Sends, and returns a new reply.  A timeout or a lost server is left in the trace, for "what". */
extern Reply *send_and_await(Connection *connection, Trace *trace, const Sql *sql,
                             const GPtrArray *parameters, guint row_limit, const char *what,
                             double timeout);

#endif

/*
 * Sending a message on a connection, and waiting for its reply.
 */
#include <string.h>

#include "engine/postgres/connection_private.h"
#include "status.h"

#define ANSWER_SECONDS 60

gboolean
connection_send(Connection *connection, const char *sql, guint row_limit, GError **error)
{
    return connection_send_with(connection, sql, &(Parameters){0}, row_limit, error);
}

static gboolean
begin_message(Connection *connection, GError **error)
{
    g_clear_pointer(&connection->reply, reply_free);
    return connection->pq != NULL ||
           status_fail(error, STATUS_NO_VERDICT, "the session's backend has exited");
}

static gboolean
expect_reply(Connection *connection, gboolean sent, guint row_limit, GError **error)
{
    if (!sent)
        return connection_fail(connection, "lost the connection", error);

    /* Otherwise libpq would hold every row, limit or not. */
    if (row_limit != ALL_ROWS)
        PQsetSingleRowMode(connection->pq);
    connection->busy = TRUE;
    connection->row_limit = row_limit;
    connection->reply = reply_new();
    connection->news = (LockNews){0};
    return TRUE;
}

gboolean
connection_send_with(Connection *connection, const char *sql, const Parameters *parameters,
                     guint row_limit, GError **error)
{
    return begin_message(connection, error) &&
           expect_reply(connection,
                        parameters->count == 0
                            ? PQsendQuery(connection->pq, sql)
                            : PQsendQueryParams(connection->pq, sql, (int) parameters->count,
                                                parameters->types, parameters->texts, NULL, NULL,
                                                0),
                        row_limit, error);
}

gboolean
connection_receive(Connection *connection, GError **error)
{
    gsize said = strlen(PQerrorMessage(connection->pq));
    g_assert(connection->reply != NULL);

    gboolean more = PQconsumeInput(connection->pq);

    if (!more && connection->listener != NULL && connection->reply != NULL &&
        connection->reply->sqlstate != NULL)
    {
        connection->reply->loss = copy_text(PQerrorMessage(connection->pq) + said);
        connection_hang_up(connection);
        return TRUE;
    }
    while (more && connection->busy && !PQisBusy(connection->pq))
    {
        PGresult *answer = PQgetResult(connection->pq);

        /* In a pipeline, NULL ends only one statement's results. */
        if (answer != NULL)
            more = answer_take(connection, answer);
        else if (PQpipelineStatus(connection->pq) == PQ_PIPELINE_OFF)
            connection->busy = FALSE;
        else
            more = PQstatus(connection->pq) == CONNECTION_OK;
        PQclear(answer);
    }
    return PQstatus(connection->pq) == CONNECTION_OK ||
           connection_fail(connection, "lost the connection", error);
}

gboolean
connection_await(Connection *connection, gint64 deadline, GError **error)
{
    while (connection->busy && g_get_monotonic_time() < deadline)
        if (!connections_poll(&connection, 1, deadline, error) ||
            !connection_receive(connection, error))
            return FALSE;
    return TRUE;
}

void
connection_listen(Connection *connection, Listener listener, gpointer data)
{
    connection->listener = listener;
    connection->listener_data = data;
}

gboolean
connection_next_notification(Connection *connection, Notification *notification)
{
    PGnotify *notify = connection->pq != NULL && PQconsumeInput(connection->pq)
                           ? PQnotifies(connection->pq)
                           : NULL;

    if (notify == NULL)
        return FALSE;
    *notification =
        (Notification){notify->be_pid, copy_text(notify->relname), copy_text(notify->extra)};
    PQfreemem(notify);
    return TRUE;
}

gboolean
connection_is_busy(const Connection *connection)
{
    return connection->busy;
}

Reply *
connection_take_reply(Connection *connection)
{
    return g_steal_pointer(&connection->reply);
}

Reply *
connection_collect(Connection *connection, GError **error)
{
    g_assert(connection->reply != NULL);
    if (!connection_await(connection, seconds_from_now(ANSWER_SECONDS), error))
        return NULL;
    if (connection->busy)
        status_fail(error, STATUS_NO_VERDICT, "the server did not answer in %d s", ANSWER_SECONDS);
    else if (connection->reply->sqlstate != NULL)
        status_fail(error, STATUS_NO_VERDICT, "%s", connection->reply->message);
    else
        return connection_take_reply(connection);
    return NULL;
}

G_GNUC_PRINTF(3, 0)
static Reply *
query_valist(Connection *connection, GError **error, const char *format, va_list arguments)
{
    g_autofree char *sql = g_strdup_vprintf(format, arguments);

    return connection_send(connection, sql, ALL_ROWS, error) ? connection_collect(connection, error)
                                                             : NULL;
}

Reply *
connection_query(Connection *connection, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    Reply *reply = query_valist(connection, error, format, arguments);
    va_end(arguments);
    return reply;
}

gboolean
connection_execute(Connection *connection, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autoptr(Reply) reply = query_valist(connection, error, format, arguments);
    va_end(arguments);
    return reply != NULL;
}

/* A prepared statement is named for its place in the connection's list. */
typedef struct Name
{
    char text[sizeof("4294967295")];
} Name;

static Name
name_of(const Connection *connection, const char *sql)
{
    guint index = connection->prepared->len;
    Name name;

    for (guint i = 0; i < connection->prepared->len; i++)
        index = connection->prepared->pdata[i] == sql ? i : index;
    g_snprintf(name.text, sizeof(name.text), "%u", index);
    return name;
}

gboolean
connection_prepare(Connection *connection, const char *sql, GError **error)
{
    if (g_ptr_array_find(connection->prepared, sql, NULL))
        return TRUE;

    Name name = name_of(connection, sql);

    if (!begin_message(connection, error) ||
        !expect_reply(connection, PQsendPrepare(connection->pq, name.text, sql, 0, NULL), ALL_ROWS,
                      error))
        return FALSE;

    g_autoptr(Reply) reply = connection_collect(connection, error);

    if (reply != NULL)
        g_ptr_array_add(connection->prepared, (char *) sql);
    return reply != NULL;
}

static gboolean
queue_prepared(Connection *connection, const char *sql, const Parameters *parameters)
{
    Name name = name_of(connection, sql);

    return PQsendQueryPrepared(connection->pq, name.text, (int) parameters->count,
                               parameters->texts, NULL, NULL, 0);
}

gboolean
connection_send_prepared(Connection *connection, const GPtrArray *statements, guint row_limit,
                         GError **error)
{
    if (!begin_message(connection, error))
        return FALSE;

    gboolean sent = PQenterPipelineMode(connection->pq);

    for (guint i = 0; sent && i < statements->len; i++)
        sent = queue_prepared(connection, statements->pdata[i], &(Parameters){0});
    sent = expect_reply(connection, sent && PQpipelineSync(connection->pq), ALL_ROWS, error);
    connection->row_limit = row_limit;
    return sent;
}

Reply *
connection_call(Connection *connection, const char *sql, const Parameters *parameters,
                GError **error)
{
    if (!connection_prepare(connection, sql, error) || !begin_message(connection, error) ||
        !expect_reply(connection, queue_prepared(connection, sql, parameters), ALL_ROWS, error))
        return NULL;
    return connection_collect(connection, error);
}

void
connection_begin_trace(Connection *connection)
{
    connection->wire = wire_new();
    PQtrace(connection->pq, wire_file(connection->wire));
    PQsetTraceFlags(connection->pq, PQTRACE_SUPPRESS_TIMESTAMPS | PQTRACE_REGRESS_MODE);
}

GPtrArray *
connection_end_trace(Connection *connection)
{
    if (connection->wire == NULL)
        return NULL;

    GPtrArray *messages = wire_messages(connection->wire);

    PQuntrace(connection->pq);
    g_clear_pointer(&connection->wire, wire_free);
    return messages;
}

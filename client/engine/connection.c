#include "engine/connection.h"

#include "status.h"

#define ANSWER_SECONDS 60

gboolean
connection_await(Connection *connection, gint64 deadline, GError **error)
{
    while (connection->busy && g_get_monotonic_time() < deadline)
        if (!connection->ops->poll(&connection, 1, deadline, error) ||
            !connection->ops->receive(connection, error))
            return FALSE;
    return TRUE;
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
        return g_steal_pointer(&connection->reply);
    return NULL;
}

G_GNUC_PRINTF(3, 0)
static Reply *
query_valist(Connection *connection, GError **error, const char *format, va_list arguments)
{
    g_autofree char *sql = g_strdup_vprintf(format, arguments);

    return connection->ops->send(connection, &(Message){sql, .row_limit = ALL_ROWS}, error)
               ? connection_collect(connection, error)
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

/*
 * Opening and closing connections, and waiting on their sockets.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "engine/postgres/connection.h"
#include "engine/postgres/connection_private.h"
#include "engine/postgres/conninfo.h"
#include "engine/interrupt.h"
#include "status.h"

#define CONNECT_SECONDS 10

/* A signal that arrives just before poll() is noticed this much later. */
#define POLL_SLICE_MS 100

gboolean
connection_fail(const Connection *connection, const char *what, GError **error)
{
    const Reply *reply = connection->reply;
    g_autofree char *cause =
        copy_text(reply != NULL && reply->message != NULL ? reply->message
                                                          : PQerrorMessage(PG(connection)->pq));

    return status_fail(error, STATUS_NO_VERDICT, "%s: %s", what, g_strchomp(cause));
}

static Connection *
adopt(PGconn *pq, const char *conninfo)
{
    Connection *connection = g_malloc0(sizeof(PgConnection));

    connection->ops = &postgres_connection;
    PG(connection)->conninfo = g_strdup(conninfo);
    PG(connection)->pq = pq;
    PG(connection)->exit_socket = -1;
    PG(connection)->prepared = g_ptr_array_new();
    PG(connection)->stage = PQstatus(pq) == CONNECTION_BAD  ? PGRES_POLLING_FAILED
                            : PQstatus(pq) == CONNECTION_OK ? PGRES_POLLING_OK
                                                            : PGRES_POLLING_WRITING;
    PQsetNoticeReceiver(pq, answer_take_notice, connection);
    return connection;
}

Connection *
connection_dial(const char *conninfo)
{
    Connection *connection = adopt(PQconnectStart(conninfo), conninfo);

    /* The backend starts work only when it has the start-up packet. */
    if (PQstatus(PG(connection)->pq) == CONNECTION_MADE)
        PG(connection)->stage = PQconnectPoll(PG(connection)->pq);
    return connection;
}

/* One round of waiting, which may end early.  Fills in each socket's revents. */
static gboolean
poll_sockets(Connection *const *connections, struct pollfd *sockets, guint count, gint64 deadline,
             GError **error)
{
    gint64 left = deadline - g_get_monotonic_time();
    struct timespec wait = {.tv_nsec =
                                CLAMP(left, 0, POLL_SLICE_MS * G_TIME_SPAN_MILLISECOND) * 1000};

    for (guint i = 0; i < count; i++)
    {
        const Connection *connection = connections[i];

        sockets[i] = (struct pollfd){
            .fd = PG(connection)->pq != NULL ? PQsocket(PG(connection)->pq)
                                             : PG(connection)->exit_socket,
            .events = PG(connection)->stage == PGRES_POLLING_WRITING ? POLLOUT : POLLIN};
    }
    if (ppoll(sockets, count, &wait, NULL) < 0 && errno != EINTR)
        return status_fail(error, STATUS_NO_VERDICT, "poll failed: %s", g_strerror(errno));
    return (count > 0 && PG(connections[0])->uninterruptible) || interrupt_check(error);
}

gboolean
connections_poll(Connection *const *connections, guint count, gint64 deadline, GError **error)
{
    return poll_sockets(connections, g_newa(struct pollfd, count), count, deadline, error);
}

gboolean
connections_establish(Connection *const *connections, guint count, GError **error)
{
    g_autofree struct pollfd *sockets = g_new(struct pollfd, count);
    gint64 deadline = seconds_from_now(CONNECT_SECONDS);

    for (;;)
    {
        guint ready = 0;

        for (guint i = 0; i < count; i++)
        {
            if (PG(connections[i])->stage == PGRES_POLLING_FAILED)
                return connection_fail(connections[i], "could not connect", error);
            connections[i]->pid = PQbackendPID(PG(connections[i])->pq);
            ready += PG(connections[i])->stage == PGRES_POLLING_OK;
        }
        if (ready == count)
            return TRUE;
        if (g_get_monotonic_time() > deadline)
            return status_fail(error, STATUS_NO_VERDICT,
                               "could not connect: the server did not answer in %d s",
                               CONNECT_SECONDS);
        if (!poll_sockets(connections, sockets, count, deadline, error))
            return FALSE;
        for (guint i = 0; i < count; i++)
            if (sockets[i].revents != 0 && PG(connections[i])->stage != PGRES_POLLING_OK)
                PG(connections[i])->stage = PQconnectPoll(PG(connections[i])->pq);
    }
}

Connection *
connection_open(const char *conninfo, GError **error)
{
    g_autoptr(Connection) connection = connection_dial(conninfo);

    return connections_establish(&connection, 1, error) ? g_steal_pointer(&connection) : NULL;
}

/* Only libpq's blocking call heeds connect_timeout, and moves on from a host that is silent. */
static Connection *
open_observer(const char *conninfo, gboolean uninterruptible, GError **error)
{
    const char *patience = g_getenv("PGCONNECT_TIMEOUT");
    const char *const keywords[] = {"connect_timeout", "dbname", NULL};
    const char *const values[] = {patience != NULL ? patience : G_STRINGIFY(CONNECT_SECONDS),
                                  conninfo, NULL};
    g_autoptr(Connection) connection = adopt(PQconnectdbParams(keywords, values, TRUE), conninfo);

    PG(connection)->uninterruptible = uninterruptible;

    /* Before 17 there is no such setting, so the connection string cannot hold it. */
    return connections_establish(&connection, 1, error) &&
                   (connection_server_major(connection) < 17 ||
                    connection_execute(connection, error, "SET transaction_timeout = 0"))
               ? g_steal_pointer(&connection)
               : NULL;
}

Connection *
connection_open_observer(const char *conninfo, GError **error)
{
    return open_observer(conninfo, FALSE, error);
}

Connection *
connection_open_uninterruptible(const char *conninfo, GError **error)
{
    return open_observer(conninfo, TRUE, error);
}

/* A backend leaves its socket open until it exits, for just this purpose. */
void
connection_hang_up(Connection *connection)
{
    if (PG(connection)->pq == NULL)
        return;
    if (PQstatus(PG(connection)->pq) == CONNECTION_OK)
        PG(connection)->exit_socket = fcntl(PQsocket(PG(connection)->pq), F_DUPFD_CLOEXEC, 0);
    g_clear_pointer(&PG(connection)->pq, PQfinish);
    connection->busy = connection->in_transaction = FALSE;
}

gboolean
connection_await_exit(Connection *connection, GError **error)
{
    gint64 deadline = seconds_from_now(CONNECT_SECONDS);

    connection_hang_up(connection);
    while (PG(connection)->exit_socket >= 0)
    {
        char ignored[8192];
        ssize_t length = read(PG(connection)->exit_socket, ignored, sizeof(ignored));

        if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
            break;
        if (g_get_monotonic_time() > deadline)
            return status_fail(error, STATUS_NO_VERDICT, "a backend did not exit in %d s",
                               CONNECT_SECONDS);
        if (!connections_poll(&connection, 1, deadline, error))
            return FALSE;
    }
    return TRUE;
}

void
connection_free(Connection *connection)
{
    if (connection == NULL)
        return;
    g_clear_pointer(&PG(connection)->pq, PQfinish);
    wire_end(PG(connection));
    if (PG(connection)->exit_socket >= 0)
        close(PG(connection)->exit_socket);
    g_clear_pointer(&connection->reply, reply_free);
    g_clear_pointer(&PG(connection)->result, result_free);
    g_clear_pointer(&connection->protocol, g_ptr_array_unref);
    g_free(PG(connection)->conninfo);
    g_ptr_array_unref(PG(connection)->prepared);
    g_free(connection);
}

const char *
connection_conninfo(const Connection *connection)
{
    return PG(connection)->conninfo;
}

int
connection_server_major(const Connection *connection)
{
    return PQserverVersion(PG(connection)->pq) / 10000;
}

const char *
connection_setting(const Connection *connection, const char *name)
{
    return PQparameterStatus(PG(connection)->pq, name);
}

char *
connection_quote(const Connection *connection, const char *text)
{
    char *quoted = PQescapeLiteral(PG(connection)->pq, text, strlen(text));
    char *copy = g_strdup(quoted != NULL ? quoted : "NULL");

    PQfreemem(quoted);
    return copy;
}

gboolean
connection_is_open(const Connection *connection)
{
    return PG(connection)->pq != NULL;
}

/* The first read may find only the server's last words. */
gboolean
connection_is_lost(Connection *connection)
{
    for (int i = 0; i < 2; i++)
        if (!PQconsumeInput(PG(connection)->pq))
            return TRUE;
    return FALSE;
}

void
connection_pin(const Connection *connection, GString *conninfo)
{
    conninfo_set(conninfo, "host", PQhost(PG(connection)->pq));
    conninfo_set(conninfo, "hostaddr", PQhostaddr(PG(connection)->pq));
    conninfo_set(conninfo, "port", PQport(PG(connection)->pq));
    conninfo_set(conninfo, "password", PQpass(PG(connection)->pq));
}

gboolean
connection_roll_back_prepared(Connection *observer, GPtrArray *gids, GError **error)
{
    g_autoptr(Reply) reply = connection_query(observer, error,
                                              "SELECT quote_literal(gid) FROM pg_prepared_xacts"
                                              " WHERE database = current_database() ORDER BY gid");

    if (reply == NULL)
        return FALSE;
    for (guint i = 0; i < reply_result(reply)->rows->len; i++)
    {
        const char *gid = result_value(reply_result(reply), i, 0);

        if (!connection_execute(observer, error, "ROLLBACK PREPARED %s", gid))
            return FALSE;
        if (gids != NULL)
            g_ptr_array_add(gids, g_strdup(gid));
    }
    return TRUE;
}

/*
 * Each statement goes through stages, and each stage is one of libmariadb's non-blocking calls.
 * Rows are fetched singly, as a statement can block after it has sent some.
 */
#include "engine/mysql/connection.h"

#include <errmsg.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "engine/interrupt.h"
#include "engine/mysql/answer.h"
#include "engine/mysql/text.h"
#include "engine/mysql/wire.h"
#include "status.h"

/* A signal that arrives just before poll() is noticed this much later. */
#define POLL_SLICE (100 * G_TIME_SPAN_MILLISECOND)

/* So that a result without end still meets its deadline. */
#define CALLS_PER_RECEIVE 10000

/* An error's packet does not say whether the transaction outlived it; the next OK does. */
#define RENEW_SQL "DO 0"

gboolean
my_connection_in_transaction(const MyConnection *connection)
{
    return connection->mysql != NULL &&
           (connection->mysql->server_status & SERVER_STATUS_IN_TRANS) != 0;
}

static void
begin_statement(MyConnection *connection)
{
    connection->base.held = connection->base.news.checked = FALSE;
    connection->base.paused = (Point){0};
    connection->sql = connection->statements->pdata[connection->next++];
    connection->answer = reply_new();
    connection->stage = MY_QUERY;
    if (connection->witness != NULL)
        connection->witness->sent(connection->witness->data, connection);
}

static void
end_message(MyConnection *connection)
{
    if (connection->wire != NULL)
        connection->base.protocol = my_wire_end(g_steal_pointer(&connection->wire));
    connection->base.busy = FALSE;
    connection->base.in_transaction = my_connection_in_transaction(connection);
}

/* The only points are those between a step's statements. */
static gboolean
pauses_here(const MyConnection *connection)
{
    for (const char *name = connection->pauses; name != NULL && *name != '\0'; name++)
        if (point_equal(point_from_name(name), (Point){POINT_AFTER_STATEMENT, connection->next}))
            return TRUE;
    return FALSE;
}

static void
end_statement(MyConnection *connection)
{
    Connection *base = &connection->base;

    if (connection->witness != NULL)
        connection->witness->replied(connection->witness->data, connection, connection->answer);
    base->news.deadlocked |= (connection->answer->error_kind & ERROR_DEADLOCK) != 0;
    base->news.count++;
    my_answer_merge(base->reply, g_steal_pointer(&connection->answer));
    connection->stage = MY_IDLE;
    if (base->reply->sqlstate != NULL || connection->next == connection->statements->len)
        end_message(connection);
    else if (pauses_here(connection))
        base->paused = (Point){POINT_AFTER_STATEMENT, connection->next};
    else if (connection->step != 0)
        base->held = TRUE;
    else
        begin_statement(connection);
}

static void
end_result(MyConnection *connection)
{
    if (mysql_more_results(connection->mysql))
        connection->stage = MY_NEXT_RESULT;
    else
        end_statement(connection);
}

/* Fails if the error is the client library's own, as when the server has gone. */
static gboolean
take_error(MyConnection *connection, GError **error)
{
    guint number = mysql_errno(connection->mysql);

    if (connection->stage == MY_RENEW || (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) ||
        (number >= CER_MIN_ERROR && number <= CER_MAX_ERROR))
    {
        const char *said = connection->answer->message;
        g_autofree char *cause =
            g_utf8_make_valid(said ? said : mysql_error(connection->mysql), -1);

        connection->stage = MY_IDLE;
        return status_fail(error, STATUS_NO_VERDICT, "the connection was lost: %s", cause);
    }
    my_answer_take_error(connection);
    connection->stage = MY_RENEW;
    return TRUE;
}

static gboolean
take_header(MyConnection *connection, int failed, GError **error)
{
    if (failed != 0)
        return take_error(connection, error);
    if (connection->stage == MY_RENEW)
        end_statement(connection);
    else if ((connection->rows = mysql_use_result(connection->mysql)) != NULL)
    {
        my_answer_begin_rows(connection);
        connection->stage = MY_FETCH;
    }
    else
    {
        my_answer_take_count(connection);
        end_result(connection);
    }
    return TRUE;
}

static gboolean
take_row(MyConnection *connection, MYSQL_ROW row, GError **error)
{
    if (row != NULL)
    {
        my_answer_take_row(connection, row);
        return TRUE;
    }

    gboolean failed = mysql_errno(connection->mysql) != 0;

    my_answer_end_rows(connection, failed);
    g_clear_pointer(&connection->rows, mysql_free_result);
    if (failed)
        return take_error(connection, error);
    end_result(connection);
    return TRUE;
}

/* Starts or continues the stage's call.  One that is continued too soon just waits again. */
static void
call(MyConnection *connection, int *failed, MYSQL_ROW *row)
{
    MYSQL *mysql = connection->mysql;
    const char *sql = connection->stage == MY_RENEW ? RENEW_SQL : connection->sql;
    int ready = connection->awaited & ~MYSQL_WAIT_TIMEOUT;

    if (connection->stage == MY_FETCH)
        connection->awaited = ready != 0 ? mysql_fetch_row_cont(row, connection->rows, ready)
                                         : mysql_fetch_row_start(row, connection->rows);
    else if (connection->stage == MY_NEXT_RESULT)
        connection->awaited = ready != 0 ? mysql_next_result_cont(failed, mysql, ready)
                                         : mysql_next_result_start(failed, mysql);
    else
        connection->awaited = ready != 0 ? mysql_real_query_cont(failed, mysql, ready)
                                         : mysql_real_query_start(failed, mysql, sql, strlen(sql));
}

static gboolean
receive(Connection *base, GError **error)
{
    MyConnection *connection = MY(base);

    for (guint i = 0; connection->stage != MY_IDLE && i < CALLS_PER_RECEIVE; i++)
    {
        MYSQL_ROW row = NULL;
        int failed = 0;

        g_assert(connection->answer != NULL);
        my_wire_listen(connection->wire);
        call(connection, &failed, &row);
        my_wire_listen(NULL);
        if (connection->awaited != 0)
            break;
        base->news.count++;
        if (connection->stage == MY_FETCH ? !take_row(connection, row, error)
                                          : !take_header(connection, failed, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
my_connection_proceed(Connection *connection, GError **error)
{
    begin_statement(MY(connection));
    return receive(connection, error);
}

static gboolean
send_message(Connection *base, const Message *message, GError **error)
{
    MyConnection *connection = MY(base);

    if (connection->mysql == NULL || base->busy)
        return status_fail(error, STATUS_NO_VERDICT, "the connection was lost");
    g_clear_pointer(&base->reply, reply_free);
    g_clear_pointer(&connection->statements, g_ptr_array_unref);
    base->reply = reply_new();
    base->news = (LockNews){0};
    base->busy = TRUE;
    base->in_transaction = FALSE;
    g_free(connection->pauses);
    connection->pauses = g_strdup(message->pauses);
    g_clear_pointer(&base->protocol, g_ptr_array_unref);
    connection->wire = message->traced ? my_wire_new() : NULL;
    connection->step = message->step;
    connection->unit = message->unit;
    connection->row_limit = message->row_limit;
    connection->statements = my_text_statements(base, message->sql, message->parameters);
    connection->next = 0;
    if (connection->is_owner)
        base->effects |= my_text_effects(message->sql);
    if (connection->statements->len > 0)
        return my_connection_proceed(base, error);
    end_message(connection);
    return TRUE;
}

static gboolean
poll_connections(Connection *const *connections, guint count, gint64 deadline, GError **error)
{
    struct pollfd *sockets = g_newa(struct pollfd, count);
    gint64 left = deadline - g_get_monotonic_time();
    struct timespec wait = {.tv_nsec = CLAMP(left, 0, POLL_SLICE) * 1000};

    for (guint i = 0; i < count; i++)
    {
        const MyConnection *connection = MY(connections[i]);

        sockets[i] = (struct pollfd){mysql_get_socket(connection->mysql),
                                     connection->awaited & MYSQL_WAIT_WRITE ? POLLOUT : POLLIN, 0};
        if (connection->stage != MY_IDLE && connection->awaited == 0)
            wait.tv_nsec = 0;
    }
    if (ppoll(sockets, count, &wait, NULL) < 0 && errno != EINTR)
        return status_fail(error, STATUS_NO_VERDICT, "poll failed: %s", g_strerror(errno));
    return (count > 0 && MY(connections[0])->uninterruptible) || interrupt_check(error);
}

static gboolean
next_notification(Connection *connection G_GNUC_UNUSED, Notification *notification G_GNUC_UNUSED)
{
    return FALSE;
}

/* A call that is under way must run to its end, which is soon once the socket is shut. */
void
my_connection_close(Connection *base)
{
    MyConnection *connection = MY(base);

    if (connection->mysql == NULL)
        return;
    if (connection->stage != MY_IDLE)
        shutdown(mysql_get_socket(connection->mysql), SHUT_RDWR);
    while (connection->awaited != 0)
        call(connection, &(int){0}, &(MYSQL_ROW){NULL});
    g_clear_pointer(&connection->rows, mysql_free_result);
    g_clear_pointer(&connection->mysql, mysql_close);
    if (connection->wire != NULL)
        g_ptr_array_unref(my_wire_end(g_steal_pointer(&connection->wire)));
    connection->stage = MY_IDLE;
    base->paused = (Point){0};
    base->busy = base->held = base->in_transaction = FALSE;
}

const ConnectionOps mysql_connection = {send_message, receive, poll_connections,
                                        .next_notification = next_notification};

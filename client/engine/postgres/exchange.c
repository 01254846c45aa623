/*
 * Sending a message on a connection, and taking in its reply.
 */
#include <string.h>

#include "engine/postgres/connection.h"
#include "engine/postgres/connection_private.h"
#include "scenario/value.h"
#include "status.h"

static gboolean
begin_message(Connection *connection, GError **error)
{
    g_clear_pointer(&connection->reply, reply_free);
    return PG(connection)->pq != NULL ||
           status_fail(error, STATUS_NO_VERDICT, "the session's backend has exited");
}

static gboolean
expect_reply(Connection *connection, gboolean sent, guint row_limit, GError **error)
{
    if (!sent)
        return connection_fail(connection, "lost the connection", error);

    /* Otherwise libpq would hold every row, limit or not. */
    if (row_limit != ALL_ROWS)
        PQsetSingleRowMode(PG(connection)->pq);
    connection->busy = TRUE;
    connection->in_transaction = FALSE;
    PG(connection)->row_limit = row_limit;
    connection->reply = reply_new();
    connection->news = (LockNews){0};
    return TRUE;
}

/* A new string with the comment that tells the extension which step it is; or NULL, if none. */
static char *
tag_step(const Message *message)
{
    if (message->step == 0)
        return NULL;

    GString *sql = g_string_new(message->sql);

    g_string_append_printf(sql, STEP_COMMENT "%d", message->step);
    if (message->unit != 0)
        g_string_append_printf(sql, " unit=%d", message->unit);
    if (message->pauses != NULL)
        g_string_append_printf(sql, TAG_PAUSES "%s", message->pauses);
    return g_string_free(g_string_append(sql, " */"), FALSE);
}

static gboolean
send_message(Connection *connection, const Message *message, GError **error)
{
    int count = message->parameters != NULL ? (int) message->parameters->len : 0;
    g_autofree guint *types = g_new(guint, count);
    g_autofree const char **texts = g_new(const char *, count);
    g_autofree char *tagged = tag_step(message);
    const char *sql = tagged != NULL ? tagged : message->sql;
    PGconn *pq = PG(connection)->pq;

    if (!begin_message(connection, error))
        return FALSE;
    for (int i = 0; i < count; i++)
    {
        const Value *value = message->parameters->pdata[i];

        types[i] = value->type;
        texts[i] = value->text;
    }
    PG(connection)->may_pause = message->pauses != NULL;
    if (message->traced)
        wire_begin(PG(connection));
    return expect_reply(connection,
                        count == 0 ? PQsendQuery(pq, sql)
                                   : PQsendQueryParams(pq, sql, count, types, texts, NULL, NULL, 0),
                        message->row_limit, error);
}

static void
end_reply(Connection *connection)
{
    PGTransactionStatusType status = PQtransactionStatus(PG(connection)->pq);

    connection->busy = FALSE;
    connection->paused = (Point){0};
    connection->in_transaction = status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
    wire_end(PG(connection));
}

static gboolean
receive(Connection *connection, GError **error)
{
    gsize said = strlen(PQerrorMessage(PG(connection)->pq));
    g_assert(connection->reply != NULL);

    gboolean more = PQconsumeInput(PG(connection)->pq);

    if (!more && connection->listener != NULL && connection->reply->sqlstate != NULL)
    {
        connection->reply->loss = copy_text(PQerrorMessage(PG(connection)->pq) + said);
        connection_hang_up(connection);
        end_reply(connection);
        return TRUE;
    }
    while (more && connection->busy && !PQisBusy(PG(connection)->pq))
    {
        PGresult *answer = PQgetResult(PG(connection)->pq);

        /* In a pipeline, NULL ends only one statement's results. */
        if (answer != NULL)
            more = answer_take(connection, answer);
        else if (PQpipelineStatus(PG(connection)->pq) == PQ_PIPELINE_OFF)
            end_reply(connection);
        else
            more = PQstatus(PG(connection)->pq) == CONNECTION_OK;
        PQclear(answer);
    }
    return PQstatus(PG(connection)->pq) == CONNECTION_OK ||
           connection_fail(connection, "lost the connection", error);
}

static gboolean
next_notification(Connection *connection, Notification *notification)
{
    PGnotify *notify = PG(connection)->pq != NULL && PQconsumeInput(PG(connection)->pq)
                           ? PQnotifies(PG(connection)->pq)
                           : NULL;

    if (notify == NULL)
        return FALSE;
    *notification =
        (Notification){notify->be_pid, copy_text(notify->relname), copy_text(notify->extra)};
    PQfreemem(notify);
    return TRUE;
}

/* A prepared statement is named for its place in the connection's list. */
typedef struct Name
{
    char text[sizeof("4294967295")];
} Name;

static Name
name_of(const Connection *connection, const char *sql)
{
    guint index = PG(connection)->prepared->len;
    Name name;

    for (guint i = 0; i < PG(connection)->prepared->len; i++)
        index = PG(connection)->prepared->pdata[i] == sql ? i : index;
    g_snprintf(name.text, sizeof(name.text), "%u", index);
    return name;
}

static gboolean
prepare(Connection *connection, const char *sql, int step, GError **error)
{
    if (g_ptr_array_find(PG(connection)->prepared, sql, NULL))
        return TRUE;

    Name name = name_of(connection, sql);
    g_autofree char *tagged = tag_step(&(Message){sql, .step = step});

    if (!begin_message(connection, error) ||
        !expect_reply(connection,
                      PQsendPrepare(PG(connection)->pq, name.text, tagged ? tagged : sql, 0, NULL),
                      ALL_ROWS, error))
        return FALSE;

    g_autoptr(Reply) reply = connection_collect(connection, error);

    if (reply != NULL)
        g_ptr_array_add(PG(connection)->prepared, (char *) sql);
    return reply != NULL;
}

void
connection_forget_prepared(Connection *connection)
{
    g_ptr_array_set_size(PG(connection)->prepared, 0);
}

static gboolean
queue_prepared(Connection *connection, const char *sql, int count, const char *const *texts)
{
    Name name = name_of(connection, sql);

    return PQsendQueryPrepared(PG(connection)->pq, name.text, count, texts, NULL, NULL, 0);
}

static gboolean
send_prepared(Connection *connection, const GPtrArray *statements, guint row_limit, GError **error)
{
    if (!begin_message(connection, error))
        return FALSE;

    gboolean sent = PQenterPipelineMode(PG(connection)->pq);

    for (guint i = 0; sent && i < statements->len; i++)
        sent = queue_prepared(connection, statements->pdata[i], 0, NULL);
    sent = expect_reply(connection, sent && PQpipelineSync(PG(connection)->pq), ALL_ROWS, error);
    PG(connection)->row_limit = row_limit;
    return sent;
}

const ConnectionOps postgres_connection = {send_message, receive,       connections_poll,
                                           prepare,      send_prepared, next_notification};

Reply *
connection_call(Connection *connection, const char *sql, int count, const char *const *texts,
                GError **error)
{
    if (!prepare(connection, sql, 0, error) || !begin_message(connection, error) ||
        !expect_reply(connection, queue_prepared(connection, sql, count, texts), ALL_ROWS, error))
        return NULL;
    return connection_collect(connection, error);
}

/*
 * Turning libpq's results and notices into a Reply.
 */
#include <string.h>

#include "engine/postgres/connection_private.h"

#define MAX_NOTICES 100

/* A new copy of a message, less the step's comment that it may quote along with the SQL. */
static char *
copy_message(const char *message)
{
    char *text = copy_text(message);

    for (char *tag, *end; text != NULL && (tag = strstr(text, STEP_COMMENT)) != NULL &&
                          (end = strstr(tag, "*/")) != NULL;)
        memmove(tag, end + 2, strlen(end + 2) + 1);
    return text;
}

/* A backend says these only with log_lock_waits on and client_min_messages at "log". */
static void
note_lock_news(LockNews *news, const char *message)
{
    if (!g_str_has_prefix(message, "process "))
        return;
    news->count++;
    news->checked = strstr(message, " still waiting for ") != NULL;
    news->deadlocked |= strstr(message, " deadlock ") != NULL;
    news->grants += strstr(message, " acquired ") != NULL;
}

static void
note_log(Connection *connection, const char *message)
{
    Reply *reply = connection->reply;

    note_lock_news(&connection->news, message);
    if (reply->log->len < MAX_NOTICES)
        g_ptr_array_add(reply->log, copy_message(message));
    if (connection->news.checked && reply->log_until_wait == 0)
        reply->log_until_wait = reply->log->len;
}

void
answer_take_notice(void *data, const PGresult *notice)
{
    Connection *connection = data;
    const char *severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

    if (g_strcmp0(severity, "INFO") == 0 && message != NULL &&
        g_str_has_prefix(message, EFFECTS_NOTICE))
    {
        connection->effects |= g_ascii_strtoull(message + strlen(EFFECTS_NOTICE), NULL, 10);
        return;
    }
    if (g_strcmp0(severity, "INFO") == 0 && message != NULL && PG(connection)->may_pause &&
        g_str_has_prefix(message, PAUSED_NOTICE))
    {
        connection->paused = point_from_name(message + strlen(PAUSED_NOTICE));
        return;
    }
    if (connection->reply == NULL || severity == NULL || message == NULL)
        return;
    if (strcmp(severity, "INFO") == 0 && g_str_has_prefix(message, FLOWS_NOTICE))
    {
        if (connection->reply->flows == NULL)
            connection->reply->flows = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(connection->reply->flows, g_strdup(message + strlen(FLOWS_NOTICE)));
        return;
    }
    if (connection->listener != NULL)
    {
        g_autofree char *text = copy_text(PQresultErrorMessage(notice));
        const Reply *reply = connection->reply;

        connection->listener(connection->listener_data, text,
                             reply->results->len + (reply->sqlstate != NULL));
    }
    if (strcmp(severity, "LOG") == 0)
        note_log(connection, message);
    else if (strcmp(severity, "DEBUG") != 0 && connection->reply->notices->len < MAX_NOTICES)
    {
        g_autofree char *line = g_strdup_printf("%s: %s", severity, message);

        g_ptr_array_add(connection->reply->notices, copy_message(line));
    }
}

static Result *
current_result(Connection *connection)
{
    if (PG(connection)->result == NULL)
        PG(connection)->result = result_new();
    return PG(connection)->result;
}

static void
take_rows(Connection *connection, const PGresult *answer)
{
    Result *result = current_result(connection);
    int width = PQnfields(answer);

    for (int column = (int) result->columns->len; column < width; column++)
    {
        guint type = PQftype(answer, column);

        g_ptr_array_add(result->columns, copy_text(PQfname(answer, column)));
        g_array_append_val(result->types, type);
    }
    for (int i = 0; i < PQntuples(answer); i++)
    {
        GPtrArray *row = g_ptr_array_new_full(width, g_free);

        for (int column = 0; column < width; column++)
            g_ptr_array_add(row, PQgetisnull(answer, i, column)
                                     ? NULL
                                     : copy_text(PQgetvalue(answer, i, column)));
        result_add_row(result, row, PG(connection)->row_limit);
    }
}

/* Each line of COPY TO STDOUT becomes a row.  Returns whether the last has come. */
static gboolean
take_copy_lines(Connection *connection)
{
    Result *result = current_result(connection);
    char *line;
    int length;

    if (result->columns->len == 0)
        g_ptr_array_add(result->columns, g_strdup("line"));
    g_array_set_size(result->types, 1);
    while ((length = PQgetCopyData(PG(connection)->pq, &line, TRUE)) > 0)
    {
        GPtrArray *row = g_ptr_array_new_full(1, g_free);

        g_ptr_array_add(row, g_utf8_make_valid(line, length - (line[length - 1] == '\n')));
        result_add_row(result, row, PG(connection)->row_limit);
        PQfreemem(line);
    }
    return length == -1;
}

static ErrorKind
classify(const char *sqlstate)
{
    static const struct
    {
        const char *prefix;
        ErrorKind kind;
    } kinds[] = {
        {"40001", ERROR_SERIALIZATION}, {"40P01", ERROR_DEADLOCK},
        {"55P03", ERROR_LOCK_TIMEOUT},  {"57014", ERROR_STATEMENT_TIMEOUT},
        {"25P02", ERROR_AFTER_FAILURE}, {"42", ERROR_BAD_SQL},
        {"42P01", ERROR_NO_SUCH_TABLE}, {"42501", ERROR_NO_PRIVILEGE},
    };
    ErrorKind kind = 0;

    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        kind |= g_str_has_prefix(sqlstate, kinds[i].prefix) ? kinds[i].kind : 0;
    return kind;
}

static void
take_error(Connection *connection, const PGresult *answer)
{
    Reply *reply = connection->reply;
    const char *sqlstate = PQresultErrorField(answer, PG_DIAG_SQLSTATE);
    const char *position = PQresultErrorField(answer, PG_DIAG_STATEMENT_POSITION);

    g_clear_pointer(&PG(connection)->result, result_free);
    if (reply->sqlstate != NULL)
        return;

    /* An error of libpq's own has no SQLSTATE; connection_exception is the nearest. */
    reply->sqlstate = copy_text(sqlstate != NULL ? sqlstate : "08000");
    reply->error_kind = classify(reply->sqlstate);
    reply->message = g_strchomp(
        copy_message(sqlstate != NULL ? PQresultErrorField(answer, PG_DIAG_MESSAGE_PRIMARY)
                                      : PQresultErrorMessage(answer)));
    reply->severity = copy_text(PQresultErrorField(answer, PG_DIAG_SEVERITY));
    reply->hint = copy_message(PQresultErrorField(answer, PG_DIAG_MESSAGE_HINT));
    reply->full_error = copy_text(PQresultErrorMessage(answer));
    reply->position = position != NULL ? (int) g_ascii_strtoll(position, NULL, 10) : 0;

    /* The details of deadlocks and serialization failures hold pids and xids. */
    if (!g_str_has_prefix(reply->sqlstate, "40"))
        reply->detail = copy_message(PQresultErrorField(answer, PG_DIAG_MESSAGE_DETAIL));
}

gboolean
answer_take(Connection *connection, PGresult *answer)
{
    switch (PQresultStatus(answer))
    {
        case PGRES_SINGLE_TUPLE:
            take_rows(connection, answer);
            return TRUE;
        case PGRES_TUPLES_OK:
        case PGRES_COMMAND_OK:
        case PGRES_EMPTY_QUERY:
            take_rows(connection, answer);
            PG(connection)->result->tag = copy_text(PQcmdStatus(answer));
            g_ptr_array_add(connection->reply->results, g_steal_pointer(&PG(connection)->result));
            return TRUE;
        case PGRES_PIPELINE_ABORTED:
            return TRUE;
        case PGRES_PIPELINE_SYNC:
            return PQexitPipelineMode(PG(connection)->pq);
        case PGRES_COPY_OUT:
            return take_copy_lines(connection);
        case PGRES_COPY_IN:
            connection->reply->wanted_input = TRUE;
            return PQputCopyEnd(PG(connection)->pq, "a scenario has no data to send") > 0;
        default:
            take_error(connection, answer);
            return TRUE;
    }
}

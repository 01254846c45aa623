#include "run/owner.h"

#include <string.h>

void
owner_blame_file(Trace *trace, const Sql *sql, const char *what, const Reply *reply)
{
    GError *error = NULL;

    if (reply->wanted_input)
        status_fail(&error, STATUS_BAD_INPUT,
                    "%s: a scenario has no data to send to COPY FROM STDIN; use INSERT", what);
    else
        status_fail(&error, STATUS_BAD_INPUT, "%s: %s (%s %s)%s%s%s", what, reply->message,
                    reply->error_number != 0 ? "error" : "SQLSTATE", reply_code(reply),
                    reply->detail != NULL ? "\n" : "", reply->detail != NULL ? reply->detail : "",
                    reply->error_kind & ERROR_NO_PRIVILEGE
                        ? "\nScenarios run without privileges. If you trust this one, "
                          "--superuser gives it all of them."
                    : reply->error_kind & ERROR_OTHER_DATABASE
                        ? "\nA scenario has a database of its own; leave out the statements that "
                          "drop, create or use another."
                    : (reply->error_kind & ERROR_BAD_SQL) && strstr(sql->text, "\u00a0") != NULL
                        ? "\nThe SQL has a no-break space, which the server takes for a letter."
                        : "");
    trace_fail(trace, sql_line_at(sql, reply->position), error);
}

/* The error is that of sending, or NULL. */
static Reply *
await_reply(Connection *connection, GError *error, Trace *trace, int line, const char *what,
            double timeout)
{
    if (error == NULL && connection_await(connection, seconds_from_now(timeout), &error) &&
        connection->busy)
        status_fail(&error, STATUS_NO_VERDICT,
                    "%s: still running after %g s; --timeout allows more", what, timeout);
    trace->effects |= connection->effects;
    if (error == NULL)
        return g_steal_pointer(&connection->reply);
    trace_fail(trace, line, error);
    return NULL;
}

Reply *
owner_query(Connection *connection, const Message *message, Trace *trace, int line,
            const char *what, double timeout)
{
    GError *error = NULL;

    connection->ops->send(connection, message, &error);
    return await_reply(connection, error, trace, line, what, timeout);
}

gboolean
owner_set_up(Connection *owner, Trace *trace, double timeout, GPtrArray *replies)
{
    int begun_at = 0;

    for (guint i = 0; i < trace->scenario->setup->len; i++)
    {
        const Sql *sql = trace->scenario->setup->pdata[i];
        Message message = {sql->text, .row_limit = replies != NULL ? ALL_ROWS : 0};

        if (!owner->in_transaction)
            begun_at = sql->line;

        g_autoptr(Reply) reply = owner_query(owner, &message, trace, sql->line, "set-up", timeout);

        if (reply != NULL && reply->sqlstate != NULL)
            owner_blame_file(trace, sql, "set-up", reply);
        if (trace->error != NULL)
            return FALSE;
        if (replies != NULL)
            g_ptr_array_add(replies, g_steal_pointer(&reply));
    }

    /* What the set-up looked at is over; what it left behind is not. */
    trace->effects &= ~(EFFECT_OPAQUE | EFFECT_IMPATIENT | EFFECT_IDENTITY);
    if (owner->in_transaction)
        trace_fail(
            trace, begun_at,
            g_error_new(ISOLATE_ERROR, STATUS_BAD_INPUT,
                        "the set-up leaves this transaction open; if it is a step, give it a tag"));
    return trace->error == NULL;
}

gboolean
owner_apply_setting(const Sessions *sessions, Connection *connection, Trace *trace,
                    const Setting *setting)
{
    GError *error = NULL;

    sessions->scratch->engine->owner->send_setting(connection, setting, &error);

    g_autoptr(Reply) reply =
        await_reply(connection, error, trace, setting->line, "settings", sessions->timeout);

    if (reply != NULL && reply->sqlstate != NULL)
        owner_blame_file(trace, &(Sql){"", setting->line}, "settings", reply);
    return trace->error == NULL;
}

gboolean
owner_apply_settings(const Sessions *sessions, Connection *connection, Trace *trace,
                     const Profile *profile)
{
    for (guint i = 0; i < profile->settings->len; i++)
        if (!owner_apply_setting(sessions, connection, trace, profile->settings->pdata[i]))
            return FALSE;
    return TRUE;
}

#include "run/send.h"

char *
send_tag(const char *sql, const TraceStep *step)
{
    if (step->tied)
        return g_strdup_printf("%s\n/* isolate: step=%d unit=%d */", sql, step->number, step->unit);
    return g_strdup_printf("%s\n/* isolate: step=%d */", sql, step->number);
}

gboolean
send_sql(Connection *connection, const char *sql, const GPtrArray *parameters, guint row_limit,
         GError **error)
{
    guint count = parameters != NULL ? parameters->len : 0;
    g_autofree guint *types = g_new(guint, count);
    g_autofree const char **texts = g_new(const char *, count);

    for (guint i = 0; i < count; i++)
    {
        const Value *value = parameters->pdata[i];

        types[i] = value->type;
        texts[i] = value->text;
    }
    return connection_send_with(connection, sql, &(Parameters){count, types, texts}, row_limit,
                                error);
}

Reply *
send_and_await(Connection *connection, Trace *trace, const Sql *sql, const GPtrArray *parameters,
               guint row_limit, const char *what, double timeout)
{
    gint64 deadline = g_get_monotonic_time() + (gint64) (timeout * G_TIME_SPAN_SECOND);
    GError *error = NULL;

    if (send_sql(connection, sql->text, parameters, row_limit, &error) &&
        connection_await(connection, deadline, &error) && connection_is_busy(connection))
        status_fail(&error, STATUS_NO_VERDICT,
                    "%s: still running after %g s; --timeout allows more", what, timeout);
    if (error != NULL)
    {
        trace_fail(trace, sql->line, error);
        return NULL;
    }
    return connection_take_reply(connection);
}

#include "run/owner.h"

#include "run/send.h"
#include "spec/transcript.h"
#include "scenario/spec.h"

/*
 * Each table's name, and SQL that reads it.  A scenario may have revoked the
 * owner's rights or forced row security on it, which the owner can undo.
 */
#define TABLES_SQL                                                                                 \
    "SET LOCAL search_path = pg_catalog;"                                                          \
    "SELECT CASE nspname WHEN 'public' THEN quote_ident(relname) ELSE c.oid::regclass::text END,"  \
    " concat(CASE WHEN NOT has_schema_privilege(n.oid, 'USAGE') THEN"                              \
    "   format('GRANT USAGE ON SCHEMA %I TO CURRENT_USER;', nspname) END,"                         \
    "  CASE WHEN NOT has_table_privilege(c.oid, 'SELECT') THEN"                                    \
    "   format('GRANT SELECT ON %s TO CURRENT_USER;', c.oid::regclass) END,"                       \
    "  CASE WHEN relforcerowsecurity THEN"                                                         \
    "   format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY;', c.oid::regclass) END,"               \
    "  'TABLE ONLY ', c.oid::regclass)"                                                            \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"                                 \
    " WHERE c.oid >= 16384 AND relkind = 'r' AND relpersistence <> 't' ORDER BY 1"

void
owner_blame_file(Trace *trace, const Sql *sql, const char *what, const Reply *reply)
{
    GError *error = NULL;

    if (reply->wanted_input)
        status_fail(&error, STATUS_BAD_INPUT,
                    "%s: a scenario has no data to send to COPY FROM STDIN; use INSERT", what);
    else
        status_fail(&error, STATUS_BAD_INPUT, "%s: %s (SQLSTATE %s)%s%s%s", what, reply->message,
                    reply->sqlstate, reply->detail != NULL ? "\n" : "",
                    reply->detail != NULL ? reply->detail : "",
                    g_str_equal(reply->sqlstate, "42501")
                        ? "\nScenarios run without privileges. If you trust this one, "
                          "--superuser gives it all of them."
                        : "");
    trace_fail(trace, sql_line_at(sql, reply->position), error);
}

static Reply *
run_sql(Connection *owner, Trace *trace, const Sql *sql, const char *what, double timeout)
{
    return send_and_await(owner, trace, sql, NULL, trace->transcript != NULL ? ALL_ROWS : 0, what,
                          timeout);
}

static void
transcribe(Trace *trace, Reply *reply)
{
    g_ptr_array_add(trace->transcript->replies, reply);
    transcript_add_chore(trace->transcript, NULL, reply);
}

static gboolean
run_statement(Connection *owner, Trace *trace, const Sql *sql, double timeout)
{
    g_autoptr(Reply) reply = run_sql(owner, trace, sql, "set-up", timeout);

    if (reply == NULL)
        return FALSE;
    if (reply->sqlstate != NULL)
    {
        owner_blame_file(trace, sql, "set-up", reply);
        return FALSE;
    }
    if (trace->transcript != NULL)
        transcribe(trace, g_steal_pointer(&reply));
    return TRUE;
}

gboolean
owner_tear_down(Connection *owner, Trace *trace, double timeout)
{
    const Sql *sql = &trace->scenario->spec->teardown;

    if (sql->text == NULL)
        return TRUE;

    Reply *reply = run_sql(owner, trace, sql, "teardown", timeout);

    if (reply == NULL)
        return FALSE;
    transcribe(trace, reply);
    return TRUE;
}

gboolean
owner_set_up(Connection *owner, Trace *trace, double timeout)
{
    const GPtrArray *setup = trace->scenario->setup;
    GError *error = NULL;
    int begun_at = 0;

    for (guint i = 0; i < setup->len; i++)
    {
        const Sql *sql = setup->pdata[i];

        if (!connection_in_transaction(owner))
            begun_at = sql->line;
        if (!run_statement(owner, trace, sql, timeout))
            return FALSE;
    }
    if (connection_in_transaction(owner))
        status_fail(&error, STATUS_BAD_INPUT,
                    "the set-up leaves this transaction open; if it is a step, give it a tag");
    else if (trace->transcript != NULL || connection_execute(owner, &error, "DISCARD ALL"))
        return TRUE;
    trace_fail(trace, begun_at, error);
    return FALSE;
}

gboolean
owner_apply_settings(Connection *connection, Trace *trace, const Profile *profile, double timeout)
{
    for (guint i = 0; i < profile->settings->len; i++)
    {
        const Setting *setting = profile->settings->pdata[i];
        Sql sql = {"SELECT pg_catalog.set_config($1, $2, false)", setting->line};
        g_autoptr(GPtrArray) values = values_new();

        values_add(values, "$1", setting->name, TYPE_TEXT);
        values_add(values, "$2", setting->value, TYPE_TEXT);

        g_autoptr(Reply) reply =
            send_and_await(connection, trace, &sql, values, 0, "settings", timeout);

        if (reply != NULL && reply->sqlstate != NULL)
            owner_blame_file(trace, &sql, "settings", reply);
        if (trace->error != NULL)
            return FALSE;
    }
    return TRUE;
}

static gboolean
skip(Trace *trace, const char *need)
{
    trace->skipped = TRUE;
    trace_fail(trace, 0, g_error_new(ISOLATE_ERROR, STATUS_NO_VERDICT, "needs %s", need));
    return FALSE;
}

gboolean
owner_meets_requirements(Connection *owner, Trace *trace)
{
    const Requirements *requires = &trace->scenario->requires;
    g_autofree char *server = g_strdup_printf("PostgreSQL %d or later", requires->server_major);
    GError *error = NULL;

    if (trace->server_major < requires->server_major)
        return skip(trace, server);
    if (!requires->superuser && !requires->prepared_transactions)
        return TRUE;

    g_autoptr(Reply) reply =
        connection_query(owner, &error, "SHOW is_superuser; SHOW max_prepared_transactions");

    if (reply == NULL)
        trace_fail(trace, 0, error);
    else if (requires->superuser &&
             !g_str_equal(result_value(reply->results->pdata[0], 0, 0), "on"))
        skip(trace, "--superuser");
    else if (requires->prepared_transactions &&
             g_str_equal(result_value(reply->results->pdata[1], 0, 0), "0"))
        skip(trace, "a server with max_prepared_transactions above 0");
    return trace->error == NULL;
}

static gboolean
read_tables(Connection *owner, GPtrArray *tables, GError **error)
{
    g_autoptr(Reply) list = connection_query(owner, error, "%s", TABLES_SQL);

    if (list == NULL)
        return FALSE;
    for (guint i = 0; i < reply_result(list)->rows->len; i++)
    {
        if (!connection_send(owner, result_value(reply_result(list), i, 1), TRACE_MAX_ROWS, error))
            return FALSE;

        g_autoptr(Reply) reply = connection_collect(owner, error);

        if (reply == NULL)
            return FALSE;

        Table *table = g_new(Table, 1);

        table->name = g_strdup(result_value(reply_result(list), i, 0));
        table->contents = g_ptr_array_steal_index(reply->results, reply->results->len - 1);
        g_ptr_array_add(tables, table);
    }
    return TRUE;
}

gboolean
owner_read_tables(Connection *owner, Trace *trace)
{
    GError *error = NULL;

    if (read_tables(owner, trace->tables, &error))
        return TRUE;
    g_prefix_error(&error, "could not read the final tables: ");
    trace_fail(trace, 0, error);
    return FALSE;
}

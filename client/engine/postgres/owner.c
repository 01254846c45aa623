/*
 * The owner's connections.  Starting a backend and warming its caches takes several times
 * as long as a typical run, so idle ones are kept from one run for the next.  All that a
 * login asks for is in its connection string, which is therefore what must match.
 *
 * DISCARD ALL does not make a backend quite new.  One that reports EFFECT_LASTING in reply,
 * such as for a temporary schema or a loaded library, is not kept.
 */
#include "engine/postgres/conninfo.h"
#include "engine/postgres/scratch.h"
#include "status.h"

/*
 * Each table's name, SQL that reads it, its oid and its name for SQL.  A scenario may have
 * revoked the owner's rights or forced row security on it, which the owner can undo.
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
    "  'TABLE ONLY ', c.oid::regclass), c.oid, c.oid::regclass"                                    \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"                                 \
    " WHERE c.oid >= 16384 AND relkind IN ('r', 'm') AND relispopulated"                           \
    " AND relpersistence <> 't' ORDER BY 1"

#define RESTYLE_SQL                                                                                \
    ", pg_catalog.set_config('DateStyle', 'ISO', true),"                                           \
    " pg_catalog.set_config('IntervalStyle', 'postgres', true)"

/* The other styles abbreviate the zone, and the server may read that as another, as it does IST. */
#define TIMESTAMPTZ_TYPE 1184
#define ZONED_TIME_SQL                                                                             \
    "SELECT CASE $1::timestamptz::text WHEN $1 THEN $1::timestamptz"                               \
    " ELSE $1::timestamp::timestamptz END"

static Connection *
take_kept(PgScratch *scratch, const GString *conninfo)
{
    for (guint i = 0; i < scratch->kept->len; i++)
        if (g_str_equal(connection_conninfo(scratch->kept->pdata[i]), conninfo->str))
            return g_ptr_array_steal_index_fast(scratch->kept, i);
    return NULL;
}

gboolean
scratch_close_kept(PgScratch *scratch, GError **error)
{
    gboolean ok = TRUE;

    for (guint i = 0; i < scratch->kept->len; i++)
        connection_hang_up(scratch->kept->pdata[i]);
    for (guint i = 0; ok && i < scratch->kept->len; i++)
        ok = connection_await_exit(scratch->kept->pdata[i], error);
    g_ptr_array_set_size(scratch->kept, 0);
    return ok;
}

static Connection *
dial(Scratch *base, const Login *login)
{
    PgScratch *scratch = (PgScratch *) base;
    g_autoptr(GString) conninfo = g_string_new(scratch->login->str);

    if (login->application != NULL)
        conninfo_set(conninfo, "application_name", login->application);
    if (login->inherits && scratch->cluster != NULL && g_getenv("PGOPTIONS") != NULL)
        conninfo_set(conninfo, "options", g_getenv("PGOPTIONS"));
    if (login->session != NULL)
    {
        /* Plans are kept whether or not they are read, so that a replay can use this login too. */
        conninfo_add_setting(conninfo, "isolate.session", login->session);
        conninfo_add_setting(conninfo, "isolate.plans", "on");
    }
    if (login->session != NULL && !base->options.stock_waits)
        conninfo_add_setting(conninfo, "client_min_messages", "log");
    if (login->level != LEVEL_UNSET)
        conninfo_add_setting(conninfo, "default_transaction_isolation", level_name(login->level));

    Connection *kept = take_kept(scratch, conninfo);

    return kept != NULL ? kept : connection_dial(conninfo->str);
}

static gboolean
establish(Scratch *scratch, Connection *const *connections, guint count, gboolean alone,
          GError **error)
{
    return (!alone || scratch_close_kept((PgScratch *) scratch, error)) &&
           connections_establish(connections, count, error);
}

/* Only a superuser can turn the recording off, so the login has that setting while it connects. */
static Connection *
connect_unrecorded(Scratch *base, GError **error)
{
    PgScratch *scratch = (PgScratch *) base;
    g_autoptr(GString) conninfo = g_string_new(scratch->login->str);
    g_autofree char *alter =
        g_strdup_printf("ALTER ROLE %s IN DATABASE %s", scratch->owner, scratch->database);

    conninfo_set(conninfo, "application_name", "isolate invariants");

    g_autoptr(Connection) connection = take_kept(scratch, conninfo);

    if (connection != NULL ||
        (connection_execute(base->observer, error, "%s SET isolate.record = off", alter) &&
         (connection = connection_open(conninfo->str, error)) != NULL &&
         connection_execute(base->observer, error, "%s RESET isolate.record", alter)))
        return g_steal_pointer(&connection);
    scratch_forbid_reuse(base);
    return NULL;
}

static gboolean
reset(Connection *connection, GError **error)
{
    Notification news;

    connection->effects = 0;
    connection_forget_prepared(connection);
    if (!connection_execute(connection, error, "DISCARD ALL"))
        return FALSE;

    /* A listener that was left in a transaction got these as it rolled back. */
    while (connection->ops->next_notification(connection, &news))
    {
        g_free(news.channel);
        g_free(news.payload);
    }
    return TRUE;
}

static gboolean
terminate(Scratch *scratch, Connection *connection, GError **error)
{
    if (connection->busy && scratch->observer->busy)
        return status_fail(error, STATUS_NO_VERDICT, "the observer is stuck");
    return (!connection->busy ||
            connection_execute(scratch->observer, error, "SELECT pg_terminate_backend(%d)",
                               connection->pid)) &&
           connection_await_exit(connection, error);
}

static gboolean
release(Scratch *scratch, Connection *connection, Reuse reuse, GError **error)
{
    if (reuse != REUSE_NEVER && connection_is_open(connection) &&
        (reuse == REUSE_AS_IT_IS ||
         (reset(connection, NULL) && !(connection->effects & EFFECT_LASTING))))
    {
        g_ptr_array_add(((PgScratch *) scratch)->kept, connection);
        return TRUE;
    }

    gboolean ended = terminate(scratch, connection, error);

    if (!ended)
        scratch_forbid_reuse(scratch);
    connection_free(connection);
    return ended;
}

static gboolean
find_missing(Scratch *scratch G_GNUC_UNUSED, Connection *owner, const Scenario *scenario,
             const char **missing, GError **error)
{
    const Requirements *requires = &scenario->requires;

    if (!requires->superuser && !requires->prepared_transactions)
        return TRUE;

    g_autoptr(Reply) reply =
        connection_query(owner, error, "SHOW is_superuser; SHOW max_prepared_transactions");

    if (reply == NULL)
        return FALSE;
    if (requires->superuser && !g_str_equal(result_value(reply->results->pdata[0], 0, 0), "on"))
        *missing = "--superuser";
    else if (requires->prepared_transactions &&
             g_str_equal(result_value(reply->results->pdata[1], 0, 0), "0"))
        *missing = "a server with max_prepared_transactions above 0";
    return TRUE;
}

static gboolean
send_setting(Connection *connection, const Setting *setting, GError **error)
{
    g_autoptr(GPtrArray) values = values_new();
    Message message = {"SELECT pg_catalog.set_config($1, $2, false)", .parameters = values};

    values_add(values, "$1", setting->name, TYPE_TEXT);
    values_add(values, "$2", setting->value, TYPE_TEXT);
    return connection->ops->send(connection, &message, error);
}

static gboolean
begin_check(Connection *connection, gboolean hide_tables, GError **error)
{
    return connection_execute(
        connection, error,
        "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL lock_timeout = 1%s",
        hide_tables ? "; SET LOCAL search_path = pg_catalog" : "");
}

/*
 * Every DateStyle reads ISO alike, and every IntervalStyle reads "postgres".  A parameter is
 * read before its statement runs, and a result is written after, so one statement converts.
 */
static gboolean
restyle(Connection *spare, const Connection *source, Value *value, GError **error)
{
    const char *dates = connection_setting(source, "DateStyle");
    const char *intervals = connection_setting(source, "IntervalStyle");

    if (value->text == NULL || dates == NULL ||
        (g_str_has_prefix(dates, "ISO") && g_str_equal(intervals, "postgres")))
        return TRUE;

    g_autofree char *zone = connection_quote(spare, connection_setting(source, "TimeZone"));
    g_autoptr(GPtrArray) values = values_new();
    gboolean zoned = value->type == TIMESTAMPTZ_TYPE;
    Message message = {zoned ? ZONED_TIME_SQL RESTYLE_SQL : "SELECT $1" RESTYLE_SQL, ALL_ROWS,
                       .parameters = values};

    values_add(values, "$1", value->text, zoned ? TYPE_TEXT : value->type);
    if (!begin_check(spare, FALSE, error) ||
        !connection_execute(spare, error,
                            "SET LOCAL DateStyle = '%s'; SET LOCAL IntervalStyle = '%s';"
                            "SET LOCAL TimeZone = %s",
                            dates, intervals, zone) ||
        !spare->ops->send(spare, &message, error))
        return FALSE;

    /* A value of a type that the spare cannot see or read, such as record, stays as it is. */
    g_autoptr(Reply) reply = connection_collect(spare, NULL);

    if (reply != NULL)
    {
        g_ref_string_release(value->text);
        value->text = g_ref_string_new(result_value(reply_result(reply), 0, 0));
    }
    return connection_execute(spare, error, "ROLLBACK");
}

static gboolean
read_tables(Connection *owner, guint row_limit, GPtrArray *tables, GError **error)
{
    g_autoptr(Reply) list = connection_query(owner, error, "%s", TABLES_SQL);

    if (list == NULL)
        return FALSE;
    for (guint i = 0; i < reply_result(list)->rows->len; i++)
    {
        if (!owner->ops->send(
                owner, &(Message){result_value(reply_result(list), i, 1), .row_limit = row_limit},
                error))
            return FALSE;

        g_autoptr(Reply) reply = connection_collect(owner, error);

        if (reply == NULL)
            return FALSE;

        Table *table = g_new0(Table, 1);

        table->name = g_strdup(result_value(reply_result(list), i, 0));
        table->contents = g_ptr_array_steal_index(reply->results, reply->results->len - 1);
        g_ptr_array_add(tables, table);
    }
    return TRUE;
}

/* NULL if it fails.  Row security would hide rows, and a shared scan would move the sessions'. */
static Reply *
query_at_once(Connection *connection, const char *sql)
{
    Reply *reply = begin_check(connection, TRUE, NULL)
                       ? connection_query(connection, NULL,
                                          "SET LOCAL row_security = off;"
                                          "SET LOCAL synchronize_seqscans = off; %s",
                                          sql)
                       : NULL;

    connection_execute(connection, NULL, "ROLLBACK");
    return reply;
}

static Result *
glance_at(Connection *connection, const char *name, guint row_limit)
{
    g_autofree char *sql = g_strdup_printf("SELECT count(*) FROM ONLY %s; TABLE ONLY %s LIMIT %u",
                                           name, name, row_limit);
    g_autoptr(Reply) reply = query_at_once(connection, sql);

    if (reply == NULL)
        return NULL;

    Result *contents = g_ptr_array_steal_index(reply->results, reply->results->len - 1);

    contents->row_count = g_ascii_strtoull(result_value(reply_result(reply), 0, 0), NULL, 10);
    return contents;
}

/* The mark is a snapshot, which changes whenever a transaction that has written ends. */
static gboolean
glance(Connection *connection, guint row_limit, char **mark, GPtrArray **tables)
{
    g_autoptr(Reply) now = query_at_once(connection, "SELECT pg_current_snapshot()");
    const char *snapshot = now != NULL ? result_value(reply_result(now), 0, 0) : NULL;

    if (snapshot != NULL && g_strcmp0(snapshot, *mark) == 0)
        return FALSE;

    g_autoptr(Reply) reply = query_at_once(connection, TABLES_SQL);
    const Result *list = reply != NULL ? reply_result(reply) : NULL;
    gboolean whole = list != NULL;

    *tables = list != NULL ? tables_new() : NULL;
    for (guint i = 0; list != NULL && i < list->rows->len; i++)
    {
        Table table = {g_strdup(result_value(list, i, 0)),
                       glance_at(connection, result_value(list, i, 3), row_limit),
                       g_ascii_strtoull(result_value(list, i, 2), NULL, 10)};

        whole &= table.contents != NULL;
        g_ptr_array_add(*tables, g_memdup2(&table, sizeof table));
    }
    g_free(*mark);
    *mark = whole ? g_strdup(snapshot) : NULL;
    return TRUE;
}

const OwnerOps postgres_owner = {dial,        establish, connect_unrecorded, reset,
                                 terminate,   release,   find_missing,       send_setting,
                                 begin_check, restyle,   read_tables,        glance};

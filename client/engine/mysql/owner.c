/*
 * The owner's connections.  Resetting one is quicker than making one, so idle ones are kept.
 */
#include <string.h>

#include "containers.h"
#include "engine/mysql/globals.h"
#include "engine/mysql/scratch.h"
#include "status.h"

#define TABLES_SQL                                                                                 \
    "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()"             \
    " AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY CAST(table_name AS BINARY)"

/* Without this hint the rows might come in the order of another index. */
#define ROWS_SQL "SELECT * FROM %s USE INDEX ()"

static Connection *
dial(Scratch *base, const Login *login)
{
    MyScratch *scratch = MY_SCRATCH(base);
    Connection *connection = scratch->kept->len > 0
                                 ? g_ptr_array_steal_index(scratch->kept, scratch->kept->len - 1)
                                 : my_connection_new();

    g_free(MY(connection)->session);
    MY(connection)->session = g_strdup(login->session);
    MY(connection)->level = login->level != LEVEL_UNSET ? login->level : scratch->default_level;
    MY(connection)->witness = login->session != NULL ? &scratch->witness : NULL;
    MY(connection)->is_owner = TRUE;
    MY(connection)->needs_login = TRUE;
    return connection;
}

static gboolean
log_in(Connection *connection, GError **error)
{
    MY(connection)->needs_login = FALSE;
    return connection_execute(connection, error,
                              "SET NAMES utf8mb4, autocommit = 1;"
                              "SET SESSION TRANSACTION ISOLATION LEVEL %s",
                              level_name(MY(connection)->level));
}

/* A kept connection may have left the database, or been killed. */
static gboolean
connect_owner(MyScratch *scratch, Connection *connection, GError **error)
{
    if (MY(connection)->mysql != NULL &&
        mysql_select_db(MY(connection)->mysql, scratch->database) == 0)
        return TRUE;
    my_connection_close(connection);
    return my_scratch_log_in(scratch, connection, MY_OWNER, error);
}

static gboolean
establish(Scratch *scratch, Connection *const *connections, guint count,
          gboolean alone G_GNUC_UNUSED, GError **error)
{
    for (guint i = 0; i < count; i++)
        if (MY(connections[i])->needs_login &&
            (!connect_owner(MY_SCRATCH(scratch), connections[i], error) ||
             !log_in(connections[i], error)))
            return FALSE;
    return TRUE;
}

static Connection *
connect_unrecorded(Scratch *scratch, GError **error)
{
    Connection *connection = dial(scratch, &(Login){.level = LEVEL_READ_COMMITTED});

    if (establish(scratch, &connection, 1, FALSE, error))
        return connection;
    my_connection_free(connection);
    return NULL;
}

static gboolean
forget(Connection *connection, GError **error)
{
    MYSQL *mysql = MY(connection)->mysql;

    connection->effects = 0;
    connection->in_transaction = MY(connection)->has_booleans = FALSE;
    g_ptr_array_set_size(MY(connection)->settings, 0);
    return (mysql != NULL && !connection->busy && mysql_reset_connection(mysql) == 0) ||
           status_fail(error, STATUS_NO_VERDICT, "the connection was lost");
}

static gboolean
reset(Connection *connection, GError **error)
{
    return forget(connection, error) && log_in(connection, error);
}

/* It is killed first, or a statement that is let go could still commit. */
static gboolean
terminate(Scratch *base, Connection *connection, GError **error)
{
    MyScratch *scratch = MY_SCRATCH(base);

    if (MY(connection)->mysql == NULL)
        return TRUE;

    gboolean ended = my_scratch_kill(scratch, connection->pid, error);

    my_connection_close(connection);
    scratch->is_broken |= !ended;
    if (ended)
        my_observer_note_end(scratch, MY(connection));
    return ended;
}

static gboolean
release(Scratch *scratch, Connection *connection, Reuse reuse, GError **error)
{
    if (reuse != REUSE_NEVER && MY(connection)->xids->len == 0 && forget(connection, NULL))
    {
        g_ptr_array_add(MY_SCRATCH(scratch)->kept, connection);
        return TRUE;
    }

    gboolean ended = terminate(scratch, connection, error);

    /* One that was left prepared outlives its connection, with its locks. */
    ptr_array_foreach(const char, xid, MY(connection)->xids)
        connection_execute(scratch->observer, NULL, "XA ROLLBACK %s", xid);
    my_connection_free(connection);
    return ended;
}

static gboolean
find_missing(Scratch *scratch, Connection *owner G_GNUC_UNUSED, const Scenario *scenario,
             const char **missing, GError **error G_GNUC_UNUSED)
{
    g_autofree char *globals = my_globals_arguments(scenario);

    if (scenario->requires.superuser && !scratch->options.superuser)
        *missing = "--superuser";
    else if (scenario->requires.prepared_transactions)
        *missing = engine_title(ENGINE_POSTGRES);
    else if (*globals != '\0' && MY_SCRATCH(scratch)->server == NULL)
        *missing = "a private server, as it changes a global setting";
    return TRUE;
}

/* A variable that takes a number refuses a string, and one that takes ON refuses 'true'. */
static gboolean
send_setting(Connection *connection, const Setting *setting, GError **error)
{
    g_autofree char *name = my_quote_name(setting->name);
    g_autofree char *quoted = my_quote(connection, setting->value);
    gboolean is_bare = value_literal_type(setting->value) != TYPE_UNKNOWN;
    char *sql = g_strdup_printf("SET SESSION %s = %s", name, is_bare ? setting->value : quoted);

    /* The server has started with the global ones.  Only PostgreSQL has a seed. */
    if (my_globals_include(setting) || g_ascii_strcasecmp(setting->name, SEED_SETTING) == 0)
    {
        g_free(sql);
        return connection->ops->send(connection, &(Message){.sql = ""}, error);
    }
    g_ptr_array_add(MY(connection)->settings, sql);
    return connection->ops->send(connection, &(Message){.sql = sql}, error);
}

/* MySQL waits for a lock for a second at least.  The database is named as the account is. */
static gboolean
begin_check(Connection *connection, gboolean hide_tables, GError **error)
{
    MYSQL *mysql = MY(connection)->mysql;
    const char *database = hide_tables ? "information_schema" : mysql->user;
    int patience = mariadb_connection(mysql) ? 0 : 1;

    if (g_strcmp0(mysql->db, database) != 0 && mysql_select_db(mysql, database) != 0)
        return status_fail(error, STATUS_NO_VERDICT, "%s", mysql_error(mysql));
    if (!MY(connection)->has_booleans &&
        !connection_execute(connection, error,
                            "SET lock_wait_timeout = %d, innodb_lock_wait_timeout = %d", patience,
                            patience))
        return FALSE;
    MY(connection)->has_booleans = TRUE;
    return connection_execute(connection, error, "START TRANSACTION READ ONLY");
}

static Table *
read_table(Connection *connection, const char *name, guint row_limit, GError **error)
{
    g_autofree char *quoted = my_quote_name(name);
    g_autofree char *sql = g_strdup_printf(ROWS_SQL, quoted);
    g_autoptr(Reply) reply =
        connection->ops->send(connection, &(Message){sql, .row_limit = row_limit}, error)
            ? connection_collect(connection, error)
            : NULL;
    Table table = {g_strdup(name),
                   reply != NULL ? g_ptr_array_steal_index(reply->results, 0) : NULL,
                   g_str_hash(name)};

    return g_memdup2(&table, sizeof(table));
}

static gboolean
read_tables(Connection *owner, guint row_limit, GPtrArray *tables, GError **error)
{
    g_autoptr(Reply) list = connection_query(owner, error, TABLES_SQL);

    for (guint i = 0; list != NULL && i < reply_result(list)->rows->len; i++)
    {
        Table *table = read_table(owner, result_value(reply_result(list), i, 0), row_limit, error);

        g_ptr_array_add(tables, table);
        if (table->contents == NULL)
        {
            g_ptr_array_remove_index(tables, tables->len - 1);
            return FALSE;
        }
    }
    return list != NULL;
}

/* Nothing tells that a commit has come, so the mark is a digest of what was read. */
static gboolean
glance(Connection *connection, guint row_limit, char **mark, GPtrArray **tables)
{
    g_autoptr(Reply) list = begin_check(connection, FALSE, NULL)
                                ? connection_query(connection, NULL, TABLES_SQL)
                                : NULL;
    g_autoptr(GPtrArray) read = list != NULL ? tables_new() : NULL;
    gboolean had_booleans = MY(connection)->has_booleans;
    guint64 digest = 0;

    MY(connection)->has_booleans = FALSE;
    for (guint i = 0; list != NULL && i < reply_result(list)->rows->len; i++)
    {
        Table *table =
            read_table(connection, result_value(reply_result(list), i, 0), row_limit, NULL);

        digest = digest_mix(digest_text(digest, table->name),
                            table->contents != NULL ? result_digest(table->contents) + 1 : 0);
        g_ptr_array_add(read, table);
    }
    MY(connection)->has_booleans = had_booleans;
    connection_execute(connection, NULL, "ROLLBACK");

    g_autofree char *before = *mark;

    *mark = g_strdup_printf("%" G_GUINT64_FORMAT, digest);
    if (g_strcmp0(before, *mark) == 0)
        return FALSE;
    *tables = g_steal_pointer(&read);
    return TRUE;
}

const OwnerOps mysql_owner = {dial,        establish, connect_unrecorded, reset,
                              terminate,   release,   find_missing,       send_setting,
                              begin_check, NULL,      read_tables,        glance};

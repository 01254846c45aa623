/*
 * A scratch database has an account of the same name, and so has its shadow.  On the user's
 * server the name is random, and the observer holds a lock of that name: a database whose
 * lock is free was left by a client that was killed, and the next client drops it.
 *
 * A deleted record splits its gap in two until it is purged, which the server does when it
 * likes, and then an insert waits that did not before.  No record is purged that some snapshot
 * could see, so one connection holds a snapshot from before the set-up.
 */
#include "engine/mysql/scratch.h"

#include <mysqld_error.h>
#include <string.h>
#include <sys/random.h>

#include "containers.h"
#include "engine/mysql/address.h"
#include "engine/mysql/globals.h"
#include "engine/mysql/server.h"
#include "status.h"

#define PRIVATE_NAME "scenario"
#define SHADOW_SUFFIX "shadow"
#define OLDEST_MYSQL 80030
#define OLDEST_MARIADB 101100
#define KILL_SECONDS 60

#define ABANDONED_SQL                                                                              \
    "SELECT user, QUOTE(host) FROM mysql.user"                                                     \
    " WHERE user REGEXP '^isolate[0-9a-f]{16}$' AND IS_FREE_LOCK(user)"

/* A scenario can change its own password. */
gboolean
my_scratch_log_in(MyScratch *scratch, Connection *connection, MyAccount account, GError **error)
{
    char *database = account == MY_SHADOW ? scratch->shadow : scratch->database;
    MyAddress address = scratch->address;

    if (account == MY_ADMINISTRATOR)
        return my_connection_connect(connection, &address, database, error);
    address.user = database;
    address.password = scratch->password;
    return my_connection_connect(connection, &address, database, NULL) ||
           (connection_execute(scratch->base.observer, error, "ALTER USER %s@%s IDENTIFIED BY '%s'",
                               address.user, scratch->host, address.password) &&
            my_connection_connect(connection, &address, database, error));
}

Connection *
my_scratch_connect(MyScratch *scratch, MyAccount account, GError **error)
{
    Connection *connection = my_connection_new();

    /* The handshake asks for a collation that is not MySQL's default. */
    if (my_scratch_log_in(scratch, connection, account, error) &&
        connection_execute(connection, error, "SET NAMES utf8mb4, autocommit = 1"))
        return connection;
    my_connection_free(connection);
    return NULL;
}

/* KILL only sets a flag.  The thread's id is unknown once it has let go of everything. */
static gboolean
kill_thread(Connection *observer, const char *id, GError **error)
{
    gint64 deadline = seconds_from_now(KILL_SECONDS);
    g_autoptr(GError) cause = NULL;

    while (connection_execute(observer, &cause, "KILL %s", id))
    {
        if (g_get_monotonic_time() > deadline)
            return status_fail(error, STATUS_NO_VERDICT, "a session did not end in %d s",
                               KILL_SECONDS);
        g_usleep(200);
    }
    return (observer->reply != NULL && observer->reply->error_number == ER_NO_SUCH_THREAD) ||
           status_fail(error, STATUS_NO_VERDICT, "%s", cause->message);
}

gboolean
my_scratch_kill(MyScratch *scratch, int id, GError **error)
{
    g_autofree char *number = g_strdup_printf("%u", (guint) id);

    return kill_thread(scratch->base.observer, number, error);
}

static void
drop_all(Connection *administrator, const char *name, const char *host)
{
    g_autoptr(Reply) threads = connection_query(
        administrator, NULL,
        "SELECT id FROM information_schema.processlist WHERE user IN ('%s', '%s" SHADOW_SUFFIX "')",
        name, name);

    for (guint i = 0; threads != NULL && i < reply_result(threads)->rows->len; i++)
        kill_thread(administrator, result_value(reply_result(threads), i, 0), NULL);
    connection_execute(administrator, NULL,
                       "DROP DATABASE IF EXISTS %s; DROP DATABASE IF EXISTS %s" SHADOW_SUFFIX ";"
                       "DROP USER IF EXISTS %s" SHADOW_SUFFIX "@%s, %s@%s",
                       name, name, name, host, name, host);
}

/* One that is still locked, as by a prepared transaction, is left for a later client. */
static void
drop_abandoned(Connection *observer)
{
    g_autoptr(Reply) reply = connection_query(observer, NULL, ABANDONED_SQL);

    connection_execute(observer, NULL, "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1");
    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
        drop_all(observer, result_value(reply_result(reply), i, 0),
                 result_value(reply_result(reply), i, 1));
    connection_execute(observer, NULL,
                       "SET lock_wait_timeout = DEFAULT, innodb_lock_wait_timeout = DEFAULT");
}

/* A new string of sixteen hexadecimal digits for each word. */
static char *
random_digits(guint words)
{
    GString *digits = g_string_new(NULL);

    for (guint64 word; words > 0; words -= 1)
    {
        if (getentropy(&word, sizeof(word)) != 0)
            g_error("the system gave no random bytes");
        g_string_append_printf(digits, "%016" G_GINT64_MODIFIER "x", word);
    }
    return g_string_free(digits, FALSE);
}

static gboolean
identify(MyScratch *scratch, GError **error)
{
    MYSQL *mysql = MY(scratch->base.observer)->mysql;
    guint version = scratch->version = mysql_get_server_version(mysql);

    scratch->is_mariadb = mariadb_connection(mysql) != 0;
    scratch->base.kind = scratch->is_mariadb ? ENGINE_MARIADB : ENGINE_MYSQL;
    scratch->base.server_major = (int) version / 10000;

    g_autofree char *product = g_strdup_printf("%s %u.%u", engine_title(scratch->base.kind),
                                               version / 10000, version / 100 % 100);

    scratch->base.product = g_intern_string(product);
    if (version < (scratch->is_mariadb ? OLDEST_MARIADB : OLDEST_MYSQL))
        return status_fail(error, STATUS_NO_VERDICT,
                           "this is %s.%u; isolate needs MySQL 8.0.30 or MariaDB 10.11, or later",
                           product, version % 100);

    g_autoptr(Reply) reply =
        connection_query(scratch->base.observer, error,
                         "SET NAMES utf8mb4, autocommit = 1, sql_mode = 'STRICT_TRANS_TABLES',"
                         " wait_timeout = 2000000;"
                         "SELECT QUOTE(SUBSTRING_INDEX(USER(), '@', -1)), @@GLOBAL.%s",
                         scratch->is_mariadb ? "tx_isolation" : "transaction_isolation");

    if (reply == NULL)
        return FALSE;
    scratch->host = g_strdup(result_value(reply_result(reply), 0, 0));
    return level_parse(result_value(reply_result(reply), 0, 1), &scratch->default_level, error);
}

static gboolean
create_account(MyScratch *scratch, const char *name, gboolean superuser, GError **error)
{
    g_autoptr(GError) cause = NULL;

    return connection_execute(scratch->base.observer, &cause,
                              "CREATE USER %s@%s IDENTIFIED BY '%s'; CREATE DATABASE %s;"
                              "GRANT ALL ON %s.* TO %s@%s",
                              name, scratch->host, scratch->password, name, superuser ? "*" : name,
                              name, scratch->host) ||
           status_fail(error, STATUS_NO_VERDICT,
                       "could not make a scratch database and its account: %s", cause->message);
}

static gboolean
create_databases(MyScratch *scratch, GError **error)
{
    g_autofree char *suffix = random_digits(1);
    g_autofree char *secret = random_digits(2);

    scratch->database =
        scratch->server != NULL ? g_strdup(PRIVATE_NAME) : g_strconcat("isolate", suffix, NULL);
    scratch->shadow = g_strconcat(scratch->database, SHADOW_SUFFIX, NULL);

    /* A server may insist on each kind of character, or take long to check any password. */
    scratch->password = scratch->server != NULL ? g_strdup("") : g_strconcat("Is0-", secret, NULL);
    if (scratch->server == NULL)
    {
        drop_abandoned(scratch->base.observer);
        if (!connection_execute(scratch->base.observer, error, "DO GET_LOCK('%s', 0)",
                                scratch->database))
            return FALSE;
    }
    return create_account(scratch, scratch->database, scratch->base.options.superuser, error) &&
           create_account(scratch, scratch->shadow, FALSE, error);
}

static gboolean
create(MyScratch *scratch, GError **error)
{
    const ServerOptions *options = &scratch->base.options;

    if (options->dbname != NULL
            ? !my_address_parse(options->dbname, &scratch->address, error)
            : (scratch->server =
                   my_server_start(options, scratch->globals, &scratch->address, error)) == NULL)
        return FALSE;
    scratch->base.observer = my_connection_open(&scratch->address, NULL, error);
    if (scratch->base.observer == NULL || !identify(scratch, error) ||
        !create_databases(scratch, error))
        return FALSE;
    scratch->is_used = FALSE;
    scratch->purge_guard = my_connection_open(&scratch->address, NULL, error);
    my_observer_open(scratch);
    return scratch->purge_guard != NULL &&
           connection_execute(scratch->purge_guard, error,
                              "SET wait_timeout = 2000000;"
                              "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
}

/* The observer may have been interrupted in mid-query, so another connection does the dropping. */
static void
destroy(MyScratch *scratch)
{
    my_search_forget(scratch);
    my_observer_close(scratch);
    g_ptr_array_set_size(scratch->kept, 0);
    g_clear_pointer(&scratch->purge_guard, my_connection_free);

    Connection *cleaner = scratch->server == NULL && scratch->database != NULL
                              ? my_connection_open(&scratch->address, NULL, NULL)
                              : NULL;

    if (cleaner != NULL)
    {
        MY(cleaner)->uninterruptible = TRUE;
        drop_all(cleaner, scratch->database, scratch->host);
    }
    my_connection_free(cleaner);
    g_clear_pointer(&scratch->base.observer, my_connection_free);
    g_clear_pointer(&scratch->server, my_server_stop);
    my_address_clear(&scratch->address);
    g_clear_pointer(&scratch->database, g_free);
    g_clear_pointer(&scratch->shadow, g_free);
    g_clear_pointer(&scratch->host, g_free);
    g_clear_pointer(&scratch->password, g_free);
}

static void
close_scratch(Scratch *base)
{
    MyScratch *scratch = MY_SCRATCH(base);

    destroy(scratch);
    g_ptr_array_unref(scratch->kept);
    g_free(scratch->globals);
    g_free(scratch);
}

static Scratch *
open_scratch(const ServerOptions *options, GError **error)
{
    MyScratch *scratch = g_new0(MyScratch, 1);
    g_autoptr(Scratch) base = &scratch->base;

    *base = (Scratch){&mysql_engine, .options = *options};
    scratch->kept = g_ptr_array_new_with_free_func((GDestroyNotify) my_connection_free);
    scratch->globals = g_strdup("");
    if (options->extensions != NULL)
        return status_fail_null(error, STATUS_BAD_INPUT, "--load-extension needs PostgreSQL");
    return create(scratch, error) ? g_steal_pointer(&base) : NULL;
}

gboolean
my_scratch_renew_guard(MyScratch *scratch, GError **error)
{
    return connection_execute(scratch->purge_guard, error,
                              "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
}

/* A superuser's scenario may have left anything. */
static gboolean
wipe(MyScratch *scratch)
{
    return !scratch->is_broken &&
           (!scratch->is_used ||
            (!scratch->base.options.superuser &&
             connection_execute(scratch->base.observer, NULL,
                                "DROP DATABASE IF EXISTS %s; CREATE DATABASE %s", scratch->database,
                                scratch->database)));
}

static gboolean
reset(Scratch *base, const Scenario *scenario, GError **error)
{
    MyScratch *scratch = MY_SCRATCH(base);
    g_autofree char *before = scratch->globals;

    scratch->globals = base->options.dbname == NULL ? my_globals_arguments(scenario) : g_strdup("");
    my_search_forget(scratch);
    my_observer_forget(scratch);
    if (!g_str_equal(before, scratch->globals) || !wipe(scratch) ||
        !my_scratch_renew_guard(scratch, NULL))
    {
        destroy(scratch);
        scratch->is_broken = !create(scratch, error) || !my_scratch_renew_guard(scratch, error);
    }
    scratch->is_used = TRUE;
    return !scratch->is_broken;
}

const Engine mysql_engine = {
    DIALECT_MYSQL, &(const DatabaseOps){open_scratch, close_scratch, reset, NULL},
    &mysql_owner,  &mysql_observer,
    &mysql_search, &mysql_replay,
    NULL};

#include "engine/postgres/temp_database.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#include "engine/postgres/conninfo.h"
#include "engine/postgres/installation.h"
#include "status.h"

#define PREFIX "isolate_scratch_"
#define RANDOM_BYTES 16
#define SHA256_BYTES 32

static char *
random_hex(void)
{
    guint8 bytes[RANDOM_BYTES];
    GString *hex = g_string_new(NULL);

    if (getentropy(bytes, sizeof(bytes)) != 0)
        g_error("getentropy failed: %s", g_strerror(errno));
    for (gsize i = 0; i < sizeof(bytes); i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, FALSE);
}

static void
hmac(const void *key, gsize key_length, const char *text, gssize length, guint8 *digest)
{
    g_autoptr(GHmac) state = g_hmac_new(G_CHECKSUM_SHA256, key, key_length);
    gsize size = SHA256_BYTES;

    g_hmac_update(state, (const guchar *) text, length);
    g_hmac_get_digest(state, digest, &size);
}

/*
 * The SCRAM secret (RFC 5803) for a password, with one iteration.  A random
 * password gains nothing from the usual 4096, which would take longer at each
 * login than a whole scenario does.
 */
static char *
scram_secret(const char *password)
{
    static const char salt_and_block[] = "isolate\0\0\0\1";
    guint8 salted[SHA256_BYTES];
    guint8 client_key[SHA256_BYTES];
    guint8 stored_key[SHA256_BYTES];
    guint8 server_key[SHA256_BYTES];
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    gsize size = SHA256_BYTES;

    hmac(password, strlen(password), salt_and_block, sizeof(salt_and_block) - 1, salted);
    hmac(salted, size, "Client Key", -1, client_key);
    hmac(salted, size, "Server Key", -1, server_key);
    g_checksum_update(checksum, client_key, SHA256_BYTES);
    g_checksum_get_digest(checksum, stored_key, &size);

    g_autofree char *salt =
        g_base64_encode((const guchar *) salt_and_block, strlen(salt_and_block));
    g_autofree char *stored = g_base64_encode(stored_key, size);
    g_autofree char *server = g_base64_encode(server_key, size);

    return g_strdup_printf("SCRAM-SHA-256$1:%s$%s:%s", salt, stored, server);
}

/* Ends all that would keep the database from being dropped, and frees its recording. */
static gboolean
end_all_use(const TempDatabase *temp, const char *name, GError **error)
{
    g_autoptr(GString) conninfo = g_string_new(temp->conninfo->str);

    conninfo_set(conninfo, "dbname", name);
    if (!connection_execute(temp->admin, error,
                            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                            " WHERE datname = '%s' AND backend_type = 'client backend'",
                            name) ||
        !connection_execute(temp->admin, error,
                            "ALTER DATABASE %s RESET ALL;"
                            "ALTER DATABASE %s ALLOW_CONNECTIONS true IS_TEMPLATE false",
                            name, name))
        return FALSE;

    g_autoptr(Connection) observer = connection_open_uninterruptible(conninfo->str, error);

    if (observer == NULL || !connection_roll_back_prepared(observer, NULL, error))
        return FALSE;

    /* This fails if the run ended before it had created the extension. */
    connection_execute(observer, NULL, "SELECT isolate.reset()");
    return connection_await_exit(observer, error);
}

static gboolean
drop(const TempDatabase *temp, const char *name, GError **error)
{
    /* If the database is not there, or cannot be emptied, dropping it says all that matters. */
    end_all_use(temp, name, NULL);
    if (!connection_execute(temp->admin, error, "DROP DATABASE IF EXISTS %s (FORCE)", name))
        return FALSE;

    g_autoptr(Reply) roles =
        connection_query(temp->admin, error,
                         "SELECT string_agg(quote_ident(rolname), ', ') FROM pg_roles"
                         " WHERE '%s' IN (rolname, shobj_description(oid, 'pg_authid'))",
                         name);

    if (roles == NULL)
        return FALSE;

    const char *list = result_value(reply_result(roles), 0, 0);

    return list == NULL || connection_execute(temp->admin, error, "DROP ROLE %s", list);
}

/* The role is made first and dropped last, so the roles alone tell what is left. */
static void
drop_abandoned(const TempDatabase *temp)
{
    g_autoptr(Reply) names = connection_query(
        temp->admin, NULL,
        "SELECT rolname FROM pg_roles WHERE rolname ~ '^" PREFIX "[0-9a-f]{%d}$'"
        " AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = rolname)",
        2 * RANDOM_BYTES);

    /* Another run may be dropping them too, so a failure is no news. */
    for (guint i = 0; names != NULL && i < reply_result(names)->rows->len; i++)
        drop(temp, result_value(reply_result(names), i, 0), NULL);
}

/* Checks that the server will do, and learns about it. */
static gboolean
inspect(TempDatabase *temp, gboolean *on_loopback, GError **error)
{
    g_autoptr(Reply) fitness = connection_query(
        temp->admin, error,
        "SELECT current_setting('is_superuser')::bool,"
        " (SELECT default_version FROM pg_available_extensions WHERE name = 'isolate')");

    if (fitness == NULL)
        return FALSE;
    if (*result_value(reply_result(fitness), 0, 0) != 't')
        return status_fail(error, STATUS_NO_VERDICT,
                           "-d must connect as a superuser, to create a scratch database and "
                           "record in it");

    const char *version = result_value(reply_result(fitness), 0, 1);

    if (version == NULL)
        return status_fail(error, STATUS_NO_VERDICT,
                           "the server lacks the extension \"isolate\"; run \"make install\" for "
                           "it, or leave out -d to use a private cluster");
    if (!installation_check_version(version, "the server", error))
        return FALSE;

    g_autoptr(Reply) facts = connection_query(
        temp->admin, error,
        "SELECT current_setting('session_preload_libraries'), array_agg(oid),"
        " inet_client_addr() IS NULL AND"
        " current_setting('listen_addresses') ~ 'localhost|\\*|127\\.0\\.0\\.1|0\\.0\\.0\\.0'"
        " FROM pg_roles");

    if (facts == NULL)
        return FALSE;
    temp->preloaded = g_strdup(result_value(reply_result(facts), 0, 0));
    temp->older_roles = g_strdup(result_value(reply_result(facts), 0, 1));
    *on_loopback = *result_value(reply_result(facts), 0, 2) == 't';
    return TRUE;
}

/*
 * The scratch database sorts and stores text as the named one does.  The server's timeouts and
 * defaults for transactions are put back, or a scenario would mean something else on each server.
 */
static gboolean
create_database(const TempDatabase *temp, GError **error)
{
    /* The columns' names depend on the version, so they are read through JSON. */
    g_autoptr(Reply) clauses = connection_query(
        temp->admin, error,
        "SELECT concat(format('ENCODING %%s LC_COLLATE %%L LC_CTYPE %%L', encoding, datcollate,"
        " datctype), ' LOCALE_PROVIDER ' || CASE datlocprovider WHEN 'c' THEN 'libc'"
        " WHEN 'i' THEN 'icu ICU_LOCALE ' WHEN 'b' THEN 'builtin BUILTIN_LOCALE ' END,"
        " quote_literal(coalesce(j ->> 'daticulocale', j ->> 'datlocale')),"
        " ' ICU_RULES ' || quote_literal(j ->> 'daticurules')),"
        " (SELECT string_agg(format('ALTER DATABASE %s SET %%s = %%L', name, boot_val), ';')"
        "  FROM pg_settings WHERE name ~ '^default_transaction_|^(idle_.*session|lock|statement"
        "|transaction)_timeout$')"
        " FROM pg_database d, to_jsonb(d) j WHERE datname = current_database()",
        temp->name);

    return clauses != NULL &&
           connection_execute(temp->admin, error,
                              "CREATE DATABASE %s OWNER %s TEMPLATE template0 %s", temp->name,
                              temp->name, result_value(reply_result(clauses), 0, 0)) &&
           connection_execute(temp->admin, error, "%s; REVOKE CONNECT ON DATABASE %s FROM PUBLIC",
                              result_value(reply_result(clauses), 0, 1), temp->name);
}

/*
 * A stock pg_hba.conf admits only the operating system's users on the Unix
 * socket, but takes a password on the loopback address.
 */
static Connection *
choose_login(TempDatabase *temp, gboolean on_loopback, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    Connection *owner = connection_open(temp->login->str, &refusal);

    if (owner != NULL)
        return owner;
    conninfo_set(temp->login, "host", "localhost");
    if (on_loopback && (owner = connection_open(temp->login->str, NULL)) != NULL)
        return owner;
    status_fail(error, STATUS_NO_VERDICT,
                "scenarios run as a temporary role, which pg_hba.conf must admit with a "
                "password: %s",
                refusal->message);
    return NULL;
}

/* The database has no schema but public, and only a session of the owner's knows its path. */
static gboolean
put_public_on_path(const TempDatabase *temp, Connection *owner, GError **error)
{
    return connection_execute(
        owner, error,
        "SET TRANSACTION READ WRITE; SELECT set_config('search_path',"
        " concat_ws(', ', nullif(current_setting('search_path'), ''), 'public'), false)"
        " WHERE 'public' <> ALL (current_schemas(false));"
        "ALTER DATABASE %s SET search_path FROM CURRENT",
        temp->name);
}

TempDatabase *
temp_database_create(const char *dbname, GError **error)
{
    g_autoptr(TempDatabase) temp = g_new0(TempDatabase, 1);
    g_autofree char *suffix = random_hex();
    g_autofree char *password = random_hex();
    g_autofree char *secret = scram_secret(password);
    gboolean on_loopback = FALSE;

    temp->name = g_strconcat(PREFIX, suffix, NULL);
    temp->conninfo = conninfo_from_dbname(dbname, error);
    if (temp->conninfo == NULL)
        return NULL;
    temp->login = g_string_new(temp->conninfo->str);
    conninfo_set_for_observer(temp->conninfo);
    conninfo_set(temp->conninfo, "application_name", temp->name);
    temp->admin = connection_open_uninterruptible(temp->conninfo->str, error);
    if (temp->admin == NULL || !inspect(temp, &on_loopback, error))
        return NULL;

    connection_pin(temp->admin, temp->conninfo);
    conninfo_set(temp->conninfo, "dbname", temp->name);
    conninfo_set(temp->conninfo, "application_name", "isolate");
    connection_pin(temp->admin, temp->login);
    conninfo_set(temp->login, "dbname", temp->name);
    conninfo_set(temp->login, "user", temp->name);
    conninfo_set(temp->login, "password", password);

    drop_abandoned(temp);
    if (!connection_execute(temp->admin, error, "CREATE ROLE %s LOGIN PASSWORD '%s'", temp->name,
                            secret) ||
        !create_database(temp, error))
        return NULL;

    g_autoptr(Connection) owner = choose_login(temp, on_loopback, error);

    if (owner == NULL || !put_public_on_path(temp, owner, error) ||
        !connection_await_exit(owner, error))
        return NULL;
    return g_steal_pointer(&temp);
}

void
temp_database_add_roles(TempDatabase *temp, RoleFilter filter, gconstpointer data)
{
    g_autoptr(Reply) roles = connection_query(
        temp->admin, NULL,
        "SELECT rolname, quote_ident(rolname) FROM pg_roles WHERE oid <> ALL ('%s')",
        temp->older_roles);

    for (guint i = 0; roles != NULL && i < reply_result(roles)->rows->len; i++)
        if (filter(data, result_value(reply_result(roles), i, 0)))
            connection_execute(temp->admin, NULL, "COMMENT ON ROLE %s IS '%s'",
                               result_value(reply_result(roles), i, 1), temp->name);
}

void
temp_database_drop(TempDatabase *temp)
{
    g_autoptr(GError) error = NULL;

    if (temp->older_roles != NULL && !drop(temp, temp->name, &error))
        g_printerr("isolate: %s is left for the next run to drop: %s\n", temp->name,
                   error->message);
    connection_free(temp->admin);
    if (temp->conninfo != NULL)
    {
        g_string_free(temp->conninfo, TRUE);
        g_string_free(temp->login, TRUE);
    }
    g_free(temp->name);
    g_free(temp->preloaded);
    g_free(temp->older_roles);
    g_free(temp);
}

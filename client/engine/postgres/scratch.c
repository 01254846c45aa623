/*
 * Between runs the database is wiped, which is far faster than
 * making another.  DROP OWNED removes nearly all that an unprivileged owner can
 * leave.  The rest shows in a fingerprint, and if that has changed, the database is
 * replaced after all.  A superuser can leave far more, so then there is also a checksum
 * of every row in the catalogs.
 */
#include "engine/postgres/scratch.h"

#include "engine/postgres/conninfo.h"
#include "engine/interrupt.h"
#include "status.h"

#define PRIVATE_OWNER "scenario"

/* Without autovacuum, the catalogs would grow with every wipe. */
#define RUNS_PER_VACUUM 100

/*
 * Only a superuser can give these to the owner.  With them, a backend that waits
 * for a lock checks for deadlock at once and says so; see observer.c.
 */
static const struct
{
    const char *sql;
    gboolean changes_waits;
} owner_settings[] = {
    {"session_preload_libraries FROM CURRENT", FALSE},
    {"deadlock_timeout = 1", TRUE},
    {"log_lock_waits = on", TRUE},
    {"isolate.report_effects = on", FALSE},
    {"lc_messages = 'C'", FALSE},
    {"log_min_messages = error", FALSE}, /* or the extension would not hear of errors at commit */

    /* It changes no plan, and the estimates for tables without statistics set it off needlessly. */
    {"jit = off", FALSE},
};

#define DECLARATIONS                                                                               \
    "CREATE FUNCTION isolate.search_rewind() RETURNS void"                                         \
    " AS 'isolate', 'isolate_search_rewind' LANGUAGE C;"                                           \
    "CREATE FUNCTION isolate.parse_outline(text, int) RETURNS text"                                \
    " AS 'isolate', 'isolate_parse_outline' LANGUAGE C STRICT;"                                    \
    "CREATE FUNCTION isolate.parse_order(text) RETURNS text"                                       \
    " AS 'isolate', 'isolate_parse_order' LANGUAGE C STRICT;"

#define FINGERPRINT_SQL                                                                            \
    "PREPARE fingerprint AS SELECT d.xmin, r.xmin, shobj_description(d.oid, 'pg_database'),"       \
    " ARRAY(SELECT s::text FROM pg_db_role_setting s"                                              \
    "       WHERE setdatabase = d.oid OR setrole = r.oid ORDER BY 1),"                             \
    " ARRAY(SELECT nspname FROM pg_namespace"                                                      \
    "       WHERE nspname NOT LIKE 'pg\\_%' ORDER BY 1),"                                          \
    " EXISTS (SELECT FROM pg_largeobject_metadata), EXISTS (SELECT FROM pg_default_acl),"          \
    " EXISTS (SELECT FROM pg_publication)"                                                         \
    " FROM pg_database d JOIN pg_authid r ON r.oid = datdba WHERE datname = current_database()"

/*
 * Writes the query that takes the checksum.  Left out are what the fingerprint covers
 * by value, and the public schema's rows, which are new after each wipe.
 */
#define CHECKSUM_SQL                                                                               \
    "SELECT 'PREPARE checksum AS SELECT pg_conf_load_time(),"                                      \
    " ARRAY(SELECT f::text FROM pg_file_settings f), ARRAY(SELECT slot_name FROM"                  \
    " pg_replication_slots), ARRAY(SELECT s::text FROM pg_db_role_setting s ORDER BY 1), ' ||"     \
    " string_agg(format('(SELECT sum(xmin::text::int8) FROM %s %s)', oid::regclass,"               \
    "   CASE relname WHEN 'pg_namespace' THEN $$WHERE nspname <> 'public'$$"                       \
    "   WHEN 'pg_shdepend' THEN $$WHERE classid <> 'pg_namespace'::regclass$$ END), ', ')"         \
    " FROM pg_class WHERE oid < 16384 AND relkind = 'r' AND relname <> 'pg_db_role_setting'"

static gboolean
connect_observer(PgScratch *scratch, const GString *superuser, const char *preloaded,
                 GError **error)
{
    g_autoptr(GString) conninfo = g_string_new(superuser->str);
    g_autofree char *libraries = g_strconcat(preloaded, *preloaded ? "," : "", "isolate", NULL);

    conninfo_add_setting(conninfo, "session_preload_libraries", libraries);
    scratch->base.observer = connection_open_observer(conninfo->str, error);
    return scratch->base.observer != NULL;
}

static gboolean
create_in_cluster(PgScratch *scratch, GError **error)
{
    if (scratch->installation == NULL)
        scratch->installation = installation_find(scratch->base.options.pg_config, error);
    if (scratch->installation == NULL)
        return FALSE;
    scratch->cluster = cluster_start(scratch->installation, error);
    if (scratch->cluster == NULL)
        return FALSE;

    g_autoptr(GString) superuser = cluster_conninfo(scratch->cluster);

    scratch->database = CLUSTER_DATABASE;
    scratch->owner = PRIVATE_OWNER;
    scratch->login = cluster_conninfo(scratch->cluster);
    conninfo_set(scratch->login, "user", PRIVATE_OWNER);
    conninfo_set_for_observer(superuser);
    return connect_observer(scratch, superuser, "", error) &&
           connection_execute(scratch->base.observer, error,
                              "CREATE ROLE " PRIVATE_OWNER " LOGIN;"
                              "ALTER DATABASE " CLUSTER_DATABASE " OWNER TO " PRIVATE_OWNER ";%s",
                              scratch->base.options.bare ? "" : scratch->installation->script);
}

static gboolean
create_on_server(PgScratch *scratch, GError **error)
{
    TempDatabase *temp = temp_database_create(scratch->base.options.dbname, error);

    if (temp == NULL)
        return FALSE;
    scratch->temp = temp;
    scratch->database = temp->name;
    scratch->owner = temp->name;
    scratch->login = g_string_new(temp->login->str);
#ifdef __linux__
    /* So that a statement that never ends stops when the client is killed. */
    conninfo_add_setting(scratch->login, "client_connection_check_interval", "1000");
#endif
    return connect_observer(scratch, temp->conninfo, temp->preloaded, error) &&
           connection_execute(scratch->base.observer, error, "CREATE EXTENSION isolate");
}

/* Drops all that the owner has, gives it an empty public schema, and takes the fingerprint. */
static Reply *
wipe(PgScratch *scratch, GError **error)
{
    return connection_query(scratch->base.observer, error,
                            "DROP OWNED BY %s CASCADE; CREATE SCHEMA public AUTHORIZATION %s;"
                            "GRANT USAGE ON SCHEMA public TO PUBLIC; EXECUTE fingerprint",
                            scratch->owner, scratch->owner);
}

static gboolean
create(PgScratch *scratch, GError **error)
{
    g_autoptr(GString) sql = g_string_new("DROP SCHEMA public;" FINGERPRINT_SQL ";");

    if (!(scratch->base.options.dbname != NULL ? create_on_server : create_in_cluster)(scratch,
                                                                                       error))
        return FALSE;
    conninfo_set(scratch->login, "client_encoding", "UTF8");
    for (gsize i = 0; i < G_N_ELEMENTS(owner_settings); i++)
        if (!owner_settings[i].changes_waits || !scratch->base.options.stock_waits)
            g_string_append_printf(sql, "ALTER ROLE %s IN DATABASE %s SET %s;", scratch->owner,
                                   scratch->database, owner_settings[i].sql);
    if (!scratch->base.options.bare)
        g_string_append(sql, DECLARATIONS);
    if (scratch->base.options.superuser)
        g_string_append_printf(sql, "ALTER ROLE %s SUPERUSER", scratch->owner);
    if (!connection_execute(scratch->base.observer, error, "%s", sql->str))
        return FALSE;
    scratch->base.server_major = connection_server_major(scratch->base.observer);

    g_autofree char *product = g_strdup_printf("PostgreSQL %d", scratch->base.server_major);

    scratch->base.product = g_intern_string(product);
    scratch->runs = 0;
    scratch->fingerprint = wipe(scratch, error);
    return scratch->fingerprint != NULL;
}

static void
destroy(PgScratch *scratch)
{
    scratch_close_kept(scratch, NULL);
    if (scratch->temp != NULL && scratch->base.observer != NULL && !scratch->base.observer->busy)
        connection_await_exit(scratch->base.observer, NULL);
    g_clear_pointer(&scratch->base.observer, connection_free);
    g_clear_pointer(&scratch->temp, temp_database_drop);
    g_clear_pointer(&scratch->cluster, cluster_stop);
    scratch_forbid_reuse(&scratch->base);
    g_clear_pointer(&scratch->checksum, reply_free);
    g_clear_pointer(&scratch->catalogs, reply_free);
    g_clear_pointer(&scratch->set_up, g_free);
    scratch->has_checksum = FALSE;
    if (scratch->login != NULL)
        g_string_free(g_steal_pointer(&scratch->login), TRUE);
}

static void
close_scratch(Scratch *base)
{
    PgScratch *scratch = (PgScratch *) base;

    destroy(scratch);
    g_clear_pointer(&scratch->installation, installation_free);
    g_ptr_array_unref(scratch->kept);
    g_hash_table_unref(scratch->orders);
    g_free(scratch);
}

/* They go into the new public schema, so the next wipe takes them away again. */
static gboolean
create_extensions(PgScratch *scratch, GError **error)
{
    for (char **name = scratch->base.options.extensions; name != NULL && *name != NULL; name++)
    {
        g_autoptr(GString) quoted = g_string_new(*name);
        g_autoptr(GError) cause = NULL;

        g_string_replace(quoted, "\"", "\"\"", 0);
        if (!connection_execute(scratch->base.observer, &cause,
                                "SET LOCAL search_path = public;"
                                "CREATE EXTENSION IF NOT EXISTS \"%s\" CASCADE",
                                quoted->str))
            return status_fail(error, STATUS_BAD_INPUT, "--load-extension: %s", cause->message);
    }
    return TRUE;
}

static Scratch *
open_scratch(const ServerOptions *options, GError **error)
{
    PgScratch *scratch = g_new0(PgScratch, 1);
    g_autoptr(Scratch) base = &scratch->base;

    *base = (Scratch){&postgres_engine, *options, .kind = ENGINE_POSTGRES};
    scratch->kept = g_ptr_array_new_with_free_func((GDestroyNotify) connection_free);
    scratch->orders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return create(scratch, error) && create_extensions(scratch, error) ? g_steal_pointer(&base)
                                                                       : NULL;
}

static Reply *
take_checksum(PgScratch *scratch, const char *more_sql, GError **error)
{
    Connection *observer = scratch->base.observer;
    g_autoptr(Reply) sql =
        scratch->has_checksum ? NULL : connection_query(observer, error, "%s", CHECKSUM_SQL);

    if (sql != NULL)
        scratch->has_checksum =
            connection_execute(observer, error, "%s", result_value(reply_result(sql), 0, 0));
    return scratch->has_checksum
               ? connection_query(observer, error, "EXECUTE checksum;%s", more_sql)
               : NULL;
}

/* VACUUM changes a relation's row in place, which the checksum misses. */
Reply *
scratch_read_catalogs(PgScratch *scratch, GError **error)
{
    return take_checksum(scratch,
                         "SELECT oid, relpages, reltuples, relallvisible, relfrozenxid"
                         " FROM pg_class WHERE oid >= 16384;"
                         "SELECT xmin FROM pg_namespace",
                         error);
}

static gboolean
checksum_is_unchanged(PgScratch *scratch)
{
    g_autoptr(Reply) checksum = take_checksum(scratch, "", NULL);

    return checksum != NULL && reply_equal(checksum, scratch->checksum);
}

static gboolean
restore(PgScratch *scratch)
{
    if (scratch->fingerprint == NULL)
        return FALSE;
    if (scratch->runs == 0)
        return TRUE;

    g_autoptr(Reply) fingerprint = wipe(scratch, NULL);

    /* The fingerprint shows that only the catalogs are left to vacuum. */
    return fingerprint != NULL && reply_equal(fingerprint, scratch->fingerprint) &&
           (scratch->checksum == NULL || checksum_is_unchanged(scratch)) &&
           (scratch->runs % RUNS_PER_VACUUM != 0 ||
            connection_execute(scratch->base.observer, NULL, "VACUUM"));
}

static gboolean
reset(Scratch *base, const Scenario *scenario G_GNUC_UNUSED, GError **error)
{
    PgScratch *scratch = (PgScratch *) base;

    g_clear_pointer(&scratch->set_up, g_free);
    if (!restore(scratch))
    {
        destroy(scratch);
        if (!interrupt_check(error) || !create(scratch, error))
            return FALSE;
    }
    if (scratch->base.options.superuser && scratch->runs == 0 &&
        (scratch->checksum = take_checksum(scratch, "", error)) == NULL)
    {
        scratch_forbid_reuse(&scratch->base);
        return FALSE;
    }
    scratch->runs++;
    return create_extensions(scratch, error);
}

void
scratch_forbid_reuse(Scratch *scratch)
{
    g_clear_pointer(&((PgScratch *) scratch)->fingerprint, reply_free);
}

static void
drop_roles_later(Scratch *scratch, RoleFilter filter, gconstpointer data)
{
    TempDatabase *temp = ((PgScratch *) scratch)->temp;

    if (temp != NULL && scratch->options.superuser)
        temp_database_add_roles(temp, filter, data);
}

const Engine postgres_engine = {
    DIALECT_POSTGRES, &(const DatabaseOps){open_scratch, close_scratch, reset, drop_roles_later},
    &postgres_owner,  &postgres_observer,
    &postgres_search, &postgres_replay,
    &postgres_remedy};

/*
 * Between runs the database is wiped, which is far faster than
 * making another.  DROP OWNED removes nearly all that an unprivileged owner can
 * leave.  The rest shows in a fingerprint, and if that has changed, the database is
 * replaced after all.  A superuser can leave far more, so then there is also a census
 * of every row in the catalogs.
 */
#include "engine/postgres/scratch.h"

#include "engine/postgres/cluster.h"
#include "engine/postgres/conninfo.h"
#include "engine/interrupt.h"
#include "engine/postgres/observer.h"
#include "engine/postgres/parse.h"

#define PRIVATE_OWNER "scenario"

/* Without autovacuum, the catalogs would grow with every wipe. */
#define RUNS_PER_VACUUM 100

/*
 * Only a superuser can give these to the owner.  With them, a backend that waits
 * for a lock checks for deadlock at once and says so; see run/settle.c.
 */
static const struct
{
    const char *sql;
    gboolean changes_waits;
} owner_settings[] = {
    {"session_preload_libraries FROM CURRENT", FALSE},
    {"deadlock_timeout = 1", TRUE},
    {"log_lock_waits = on", TRUE},
    {"lc_messages = 'C'", FALSE},
    {"log_min_messages = error", FALSE}, /* or the extension would not hear of errors at commit */

    /* It changes no plan, and the estimates for tables without statistics set it off needlessly. */
    {"jit = off", FALSE},
};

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
 * Writes the query that takes the census.  Left out are what the fingerprint covers
 * by value, and the public schema's rows, which are new after each wipe.
 */
#define CENSUS_SQL                                                                                 \
    "SELECT 'PREPARE census AS SELECT pg_conf_load_time(),"                                        \
    " ARRAY(SELECT f::text FROM pg_file_settings f), ARRAY(SELECT slot_name FROM"                  \
    " pg_replication_slots), ARRAY(SELECT s::text FROM pg_db_role_setting s ORDER BY 1), ' ||"     \
    " string_agg(format('(SELECT sum(xmin::text::int8) FROM %s %s)', oid::regclass,"               \
    "   CASE relname WHEN 'pg_namespace' THEN $$WHERE nspname <> 'public'$$"                       \
    "   WHEN 'pg_shdepend' THEN $$WHERE classid <> 'pg_namespace'::regclass$$ END), ', ')"         \
    " FROM pg_class WHERE relkind = 'r' AND relname <> 'pg_db_role_setting'"

struct Scratch
{
    ServerOptions options;
    Installation *installation;
    Cluster *cluster; /* one of these two */
    Tenancy *tenancy;
    const char *database;
    const char *owner;
    GString *login;
    Connection *observer;
    Pool *pool;
    Reply *fingerprint; /* of the database when new; NULL if it cannot be wiped */
    Reply *census;      /* likewise, if the owner is a superuser and has had a run */
    guint runs;
    GHashTable *orders; /* SQL to what the parser said of it */
};

static gboolean
connect_observer(Scratch *scratch, const GString *superuser, const char *preloaded, GError **error)
{
    g_autoptr(GString) conninfo = g_string_new(superuser->str);
    g_autofree char *libraries = g_strconcat(preloaded, *preloaded ? "," : "", "isolate", NULL);

    conninfo_add_setting(conninfo, "session_preload_libraries", libraries);
    scratch->observer = connection_open(conninfo->str, error);
    return scratch->observer != NULL;
}

static gboolean
create_in_cluster(Scratch *scratch, GError **error)
{
    if (scratch->installation == NULL)
        scratch->installation = installation_find(scratch->options.pg_config, error);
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
    observer_configure(superuser);
    return connect_observer(scratch, superuser, "", error) &&
           connection_execute(scratch->observer, error,
                              "CREATE ROLE " PRIVATE_OWNER " LOGIN;"
                              "ALTER DATABASE " CLUSTER_DATABASE " OWNER TO " PRIVATE_OWNER ";%s",
                              scratch->options.bare ? "" : scratch->installation->script);
}

static gboolean
create_as_tenant(Scratch *scratch, GError **error)
{
    Tenancy *tenancy = tenancy_begin(scratch->options.dbname, error);

    if (tenancy == NULL)
        return FALSE;
    scratch->tenancy = tenancy;
    scratch->database = tenancy->name;
    scratch->owner = tenancy->name;
    scratch->login = g_string_new(tenancy->login->str);
#ifdef __linux__
    /* So that a statement that never ends stops when the client is killed. */
    conninfo_add_setting(scratch->login, "client_connection_check_interval", "1000");
#endif
    return connect_observer(scratch, tenancy->conninfo, tenancy->preloaded, error) &&
           connection_execute(scratch->observer, error, "CREATE EXTENSION isolate");
}

/* Drops all that the owner has, gives it an empty public schema, and takes the fingerprint. */
static Reply *
wipe(Scratch *scratch, GError **error)
{
    return connection_query(scratch->observer, error,
                            "DROP OWNED BY %s CASCADE; CREATE SCHEMA public AUTHORIZATION %s;"
                            "GRANT USAGE ON SCHEMA public TO PUBLIC; EXECUTE fingerprint",
                            scratch->owner, scratch->owner);
}

static gboolean
create(Scratch *scratch, GError **error)
{
    g_autoptr(GString) sql = g_string_new("DROP SCHEMA public;" FINGERPRINT_SQL ";");

    if (!(scratch->options.dbname != NULL ? create_as_tenant : create_in_cluster)(scratch, error))
        return FALSE;
    conninfo_set(scratch->login, "client_encoding", "UTF8");
    for (gsize i = 0; i < G_N_ELEMENTS(owner_settings); i++)
        if (!owner_settings[i].changes_waits || !scratch->options.stock_waits)
            g_string_append_printf(sql, "ALTER ROLE %s IN DATABASE %s SET %s;", scratch->owner,
                                   scratch->database, owner_settings[i].sql);
    if (scratch->tenancy != NULL || !scratch->options.bare)
        g_string_append(sql, PARSE_DECLARATIONS);
    if (scratch->options.superuser)
        g_string_append_printf(sql, "ALTER ROLE %s SUPERUSER", scratch->owner);
    if (!connection_execute(scratch->observer, error, "%s", sql->str))
        return FALSE;
    scratch->runs = 0;
    scratch->fingerprint = wipe(scratch, error);
    return scratch->fingerprint != NULL;
}

static void
destroy(Scratch *scratch)
{
    pool_drain(scratch->pool, NULL);
    if (scratch->tenancy != NULL && scratch->observer != NULL &&
        !connection_is_busy(scratch->observer))
        connection_await_exit(scratch->observer, NULL);
    g_clear_pointer(&scratch->observer, connection_free);
    g_clear_pointer(&scratch->tenancy, tenancy_end);
    g_clear_pointer(&scratch->cluster, cluster_stop);
    scratch_spoil(scratch);
    g_clear_pointer(&scratch->census, reply_free);
    if (scratch->login != NULL)
        g_string_free(g_steal_pointer(&scratch->login), TRUE);
}

Scratch *
scratch_open(const ServerOptions *options, GError **error)
{
    g_autoptr(Scratch) scratch = g_new0(Scratch, 1);

    scratch->options = *options;
    scratch->pool = pool_new();
    scratch->orders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return create(scratch, error) ? g_steal_pointer(&scratch) : NULL;
}

void
scratch_close(Scratch *scratch)
{
    destroy(scratch);
    g_clear_pointer(&scratch->installation, installation_free);
    pool_free(scratch->pool);
    g_hash_table_unref(scratch->orders);
    g_free(scratch);
}

static Reply *
take_first_census(Scratch *scratch, GError **error)
{
    g_autoptr(Reply) sql = connection_query(scratch->observer, error, "%s", CENSUS_SQL);

    if (sql == NULL ||
        !connection_execute(scratch->observer, error, "%s", result_value(reply_result(sql), 0, 0)))
        return NULL;
    return connection_query(scratch->observer, error, "EXECUTE census");
}

static gboolean
census_is_unchanged(Scratch *scratch)
{
    g_autoptr(Reply) census = connection_query(scratch->observer, NULL, "EXECUTE census");

    return census != NULL && reply_equal(census, scratch->census);
}

static gboolean
restore(Scratch *scratch)
{
    if (scratch->fingerprint == NULL)
        return FALSE;
    if (scratch->runs == 0)
        return TRUE;

    g_autoptr(Reply) fingerprint = wipe(scratch, NULL);

    /* The fingerprint shows that only the catalogs are left to vacuum. */
    return fingerprint != NULL && reply_equal(fingerprint, scratch->fingerprint) &&
           (scratch->census == NULL || census_is_unchanged(scratch)) &&
           (scratch->runs % RUNS_PER_VACUUM != 0 ||
            connection_execute(scratch->observer, NULL, "VACUUM"));
}

gboolean
scratch_prepare(Scratch *scratch, GError **error)
{
    if (!restore(scratch))
    {
        destroy(scratch);
        if (!interrupt_check(error) || !create(scratch, error))
            return FALSE;
    }
    if (scratch->options.superuser && scratch->runs == 0 &&
        (scratch->census = take_first_census(scratch, error)) == NULL)
    {
        scratch_spoil(scratch);
        return FALSE;
    }
    scratch->runs++;
    return TRUE;
}

void
scratch_spoil(Scratch *scratch)
{
    g_clear_pointer(&scratch->fingerprint, reply_free);
}

void
scratch_adopt_roles(Scratch *scratch, RoleFilter filter, gconstpointer data)
{
    if (scratch->tenancy != NULL && scratch->options.superuser)
        tenancy_adopt_roles(scratch->tenancy, filter, data);
}

void
scratch_mark_ordered(Scratch *scratch, const char *sql, Reply *reply)
{
    parse_mark_ordered(scratch->observer, scratch->orders, sql, reply);
}

const ServerOptions *
scratch_options(const Scratch *scratch)
{
    return &scratch->options;
}

Connection *
scratch_observer(const Scratch *scratch)
{
    return scratch->observer;
}

Pool *
scratch_pool(const Scratch *scratch)
{
    return scratch->pool;
}

GString *
scratch_login(const Scratch *scratch)
{
    return g_string_new(scratch->login->str);
}

/* Only a superuser can turn the recording off, so the login has that setting while it connects. */
Connection *
scratch_take_unrecorded(Scratch *scratch, GError **error)
{
    g_autoptr(GString) conninfo = scratch_login(scratch);
    g_autofree char *alter =
        g_strdup_printf("ALTER ROLE %s IN DATABASE %s", scratch->owner, scratch->database);

    conninfo_set(conninfo, "application_name", "isolate invariants");
    if (pool_holds(scratch->pool, conninfo->str))
        return pool_take(scratch->pool, conninfo->str);

    g_autoptr(Connection) connection =
        connection_execute(scratch->observer, error, "%s SET isolate.record = off", alter)
            ? connection_open(conninfo->str, error)
            : NULL;

    if (connection != NULL &&
        connection_execute(scratch->observer, error, "%s RESET isolate.record", alter))
        return g_steal_pointer(&connection);
    scratch_spoil(scratch);
    return NULL;
}

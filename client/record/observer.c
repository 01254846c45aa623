#include "record/observer.h"

#include "engine/postgres/conninfo.h"
#include "engine/postgres/installation.h"
#include "status.h"

/* The comment on an extension that was created for a recording, and goes with it. */
#define TEMPORARY "'created by isolate record, until it ends'"

#define EXTENSION "SELECT FROM pg_extension WHERE extname = 'isolate'"

/* Its owner could replace the functions in it, which the observer calls as a superuser. */
#define SQUATTED_SCHEMA                                                                            \
    "SELECT FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner"                                 \
    " WHERE nspname = 'isolate' AND NOT rolsuper"

/* clang-format off */

/*
 * The schema that makes way is named in the comment on its stand-in, for whoever cleans up.
 * The last check is for a role that makes the schema at this very moment.
 */
static const char installation[] =
    "DO $$DECLARE aside constant name = 'isolate_' || replace(gen_random_uuid()::text, '-', '');"
    " BEGIN"
    "  IF EXISTS (" SQUATTED_SCHEMA ") THEN"
    "   EXECUTE format('ALTER SCHEMA isolate RENAME TO %I; CREATE SCHEMA isolate;"
    "                   COMMENT ON SCHEMA isolate IS %L', aside, 'in place of ' || aside);"
    "  END IF;"
    "  CREATE EXTENSION isolate; COMMENT ON EXTENSION isolate IS " TEMPORARY ";"
    "  IF EXISTS (" SQUATTED_SCHEMA ") THEN RAISE 'the schema \"isolate\" has just been taken'; END IF;"
    " END$$";

/* The schema stays if someone has put anything else in it. */
static const char removal[] =
    "DO $$DECLARE aside constant name = (SELECT nspname FROM pg_namespace"
    "   WHERE 'in place of ' || nspname = obj_description('isolate'::regnamespace, 'pg_namespace'));"
    " BEGIN"
    "  DROP EXTENSION isolate;"
    "  BEGIN"
    "   DROP SCHEMA isolate;"
    "  EXCEPTION WHEN dependent_objects_still_exist THEN IF aside IS NOT NULL THEN RAISE; END IF;"
    "  END;"
    "  IF aside IS NOT NULL THEN EXECUTE format('ALTER SCHEMA %I RENAME TO isolate', aside); END IF;"
    " END$$";

/* clang-format on */

static Connection *
connect_to(const char *dbname, ObserverKind kind, GError **error)
{
    static const char *const settings[][2] = {
        {"client_connection_check_interval", "500"}, /* hanging up cancels an analysis */
        {"synchronous_commit", "local"},
        {"role", "none"},
        {"DateStyle", "ISO"},
        {"IntervalStyle", "postgres"},
        {"extra_float_digits", "1"},
    };
    g_autoptr(GString) conninfo = conninfo_from_dbname(dbname, error);

    if (conninfo == NULL)
        return NULL;
    conninfo_set_for_observer(conninfo);
    conninfo_set(conninfo, "application_name", "isolate record");
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++)
        conninfo_add_setting(conninfo, settings[i][0], settings[i][1]);
    if (kind == OBSERVER_PLAIN)
        return connection_open_observer(conninfo->str, error);
    if (kind == OBSERVER_RESCUER)
        conninfo_add_setting(conninfo, "session_preload_libraries", "");
    return connection_open_uninterruptible(conninfo->str, error);
}

Connection *
observer_connect(const char *dbname, ObserverKind kind, GError **error)
{
    static const char *const advice[][2] = {
        {"\"session_preload_libraries\"",
         "-d must connect as a superuser; the application need not"},
        {"unsupported startup parameter",
         "-d must name the server itself; only the application may use a pooler"},
    };
    g_autoptr(GError) cause = NULL;
    g_autoptr(Connection) observer = connect_to(dbname, kind, &cause);

    if (observer != NULL)
    {
        /* Failing is no matter here.  Loading keeps a recording that is on from having a gap. */
        connection_execute(observer, NULL, "SET isolate.record = off; LOAD 'isolate'");
        return g_steal_pointer(&observer);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(advice); i++)
        if (strstr(cause->message, advice[i][0]) != NULL)
            return status_fail_null(error, STATUS_BAD_INPUT, "%s\n%s", cause->message,
                                    advice[i][1]);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

gboolean
observer_ask(Connection *observer, const char *sql, gboolean *answer, GError **error)
{
    g_autoptr(Reply) reply = connection_query(observer, error, "%s", sql);

    *answer = reply != NULL && reply_result(reply)->rows->len > 0;
    return reply != NULL;
}

/* A database keeps the version that it was created with when the server's files are replaced. */
static gboolean
check_versions(Connection *observer, GError **error)
{
    g_autoptr(Reply) reply =
        connection_query(observer, error,
                         "SELECT default_version, coalesce(installed_version, default_version)"
                         " FROM pg_available_extensions WHERE name = 'isolate'");

    if (reply == NULL || reply_result(reply)->rows->len == 0)
        return reply != NULL;

    const char *installed = result_value(reply_result(reply), 0, 1);

    return installation_check_version(result_value(reply_result(reply), 0, 0), "the server",
                                      error) &&
           (g_str_equal(installed, ISOLATE_VERSION) ||
            status_fail(error, STATUS_NO_VERDICT,
                        "this client is version " ISOLATE_VERSION
                        ", but this database has version %s "
                        "of the extension; run \"ALTER EXTENSION isolate UPDATE\" in it",
                        installed));
}

static gboolean
limit_log(Connection *observer, const char *size, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Reply) reply = connection_call(
        observer, "SELECT set_config('isolate.max_log_size', $1, false)", 1, &size, &cause);

    return reply != NULL ||
           status_fail(error, STATUS_BAD_INPUT, "--max-log-size: %s", cause->message);
}

/* The library is loaded before any list names it: one that cannot be would keep everyone out. */
gboolean
observer_load(Connection *observer, const char *max_log_size, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (!check_versions(observer, error))
        return FALSE;
    if (!connection_execute(observer, &cause, "LOAD 'isolate'"))
        return status_fail(error, STATUS_BAD_INPUT,
                           "%s; run \"make install\" for the server's PostgreSQL", cause->message);
    return max_log_size == NULL || limit_log(observer, max_log_size, error);
}

gboolean
observer_check_schema(Connection *observer, gboolean *squatted, GError **error)
{
    gboolean installed;

    return observer_ask(observer, SQUATTED_SCHEMA, squatted, error) &&
           observer_ask(observer, EXTENSION, &installed, error) &&
           (!*squatted || !installed ||
            status_fail(error, STATUS_BAD_INPUT,
                        "the extension's schema \"isolate\" must belong to a superuser; after "
                        "\"DROP EXTENSION isolate\" the database can be recorded"));
}

gboolean
observer_install(Connection *observer, GError **error)
{
    gboolean answer;

    return observer_check_schema(observer, &answer, error) &&
           observer_ask(observer, EXTENSION, &answer, error) &&
           (answer || connection_execute(observer, error, "%s", installation));
}

gboolean
observer_uninstall(Connection *observer, gboolean discard, gboolean *found, GError **error)
{
    gboolean temporary;

    if (!observer_ask(observer, EXTENSION " AND obj_description(oid, 'pg_extension') = " TEMPORARY,
                      &temporary, error))
        return FALSE;
    *found |= temporary;

    /* This fails if the library is gone, or if the recording is a follower's. */
    if (discard || *found)
        connection_execute(
            observer, NULL,
            TEMPORARY_FUNCTION("reset", "() RETURNS void") "SELECT pg_temp.isolate_reset()");
    return !temporary || connection_execute(observer, error, "%s", removal);
}

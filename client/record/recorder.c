#include "record/recorder.h"

#include "record/lock.h"
#include "record/preload.h"
#include "engine/postgres/conninfo.h"
#include "engine/postgres/installation.h"

#define EXIT_WAIT_MS "5000"

/* The comment on an extension that was created for a recording, and goes with it. */
#define TEMPORARY "'created by isolate record, until it ends'"

#define EXTENSION "SELECT FROM pg_extension WHERE extname = 'isolate'"

/* Its owner could replace the functions in it, which the observer calls as a superuser. */
#define UNSAFE_SCHEMA                                                                              \
    "SELECT FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner"                                 \
    " WHERE nspname = 'isolate' AND NOT rolsuper"

#define STRANGERS                                                                                  \
    " FROM pg_stat_activity WHERE datname = current_database() AND state <> 'starting'"            \
    " AND backend_type = 'client backend' AND NOT isolate.has_library(pid)"

struct Recorder
{
    const RecorderOptions *options;
    char *dbname;
    Connection *observer; /* holds the lock; NULL if it was lost */
    gboolean started;
    GString *named; /* the pids of the strangers that have been named, after a 0 */
};

/* A rescuer preloads nothing, so it gets in even where a missing library keeps others out. */
static Connection *
connect_to(const char *dbname, gboolean rescuer, GError **error)
{
    static const char *const settings[][2] = {
        {"client_connection_check_interval", "500"}, /* hanging up cancels an analysis */
        {"idle_in_transaction_session_timeout", "0"},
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
    if (!rescuer)
        return connection_open(conninfo->str, error);
    conninfo_add_setting(conninfo, "session_preload_libraries", "");
    return connection_open_uninterruptible(conninfo->str, error);
}

/* Sets *answer to whether the query returns a row. */
static gboolean
ask(Connection *observer, const char *sql, gboolean *answer, GError **error)
{
    g_autoptr(Reply) reply = connection_query(observer, error, "%s", sql);

    *answer = reply != NULL && reply_result(reply)->rows->len > 0;
    return reply != NULL;
}

static gboolean
take_lock(Connection *observer, GError **error)
{
    /* Failing is no matter here.  Loading keeps a recording that is on from having a gap. */
    connection_execute(observer, NULL, "LOAD 'isolate'");
    return lock_take(observer, error);
}

static Connection *
connect_and_lock(const char *dbname, gboolean rescuer, GError **error)
{
    static const char *const advice[][2] = {
        {"\"session_preload_libraries\"",
         "-d must connect as a superuser; the application need not"},
        {"unsupported startup parameter",
         "-d must name the server itself; only the application may use a pooler"},
    };
    g_autoptr(GError) cause = NULL;
    g_autoptr(Connection) observer = connect_to(dbname, rescuer, &cause);

    if (observer != NULL)
        return take_lock(observer, error) ? g_steal_pointer(&observer) : NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(advice); i++)
        if (strstr(cause->message, advice[i][0]) != NULL)
            return status_fail_null(error, STATUS_BAD_INPUT, "%s\n%s", cause->message,
                                    advice[i][1]);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

/* Undoes whatever the database says that a recorder did. */
static gboolean
undo(Connection *observer, gboolean discard, gboolean *found, GError **error)
{
    gboolean installed;
    gboolean temporary;

    if (!preload_restore(observer, found, error) || !ask(observer, EXTENSION, &installed, error) ||
        !ask(observer, EXTENSION " AND obj_description(oid, 'pg_extension') = " TEMPORARY,
             &temporary, error))
        return FALSE;
    *found |= temporary;

    /* This fails only if the library is gone. */
    if (installed && (discard || *found))
        connection_execute(observer, NULL, "SELECT isolate.reset()");
    if (temporary && !connection_execute(observer, error, "DROP EXTENSION isolate"))
        return FALSE;

    /* It stays if someone has put anything else in it. */
    if (temporary)
        connection_execute(observer, NULL, "DROP SCHEMA isolate");
    return TRUE;
}

Connection *
recorder_connect_rescuer(const char *dbname, GError **error)
{
    return connect_and_lock(dbname, TRUE, error);
}

static gboolean
rescue(const char *dbname, gboolean discard, gboolean *found, GError **error)
{
    g_autoptr(Connection) observer = connect_and_lock(dbname, TRUE, error);

    return observer != NULL && undo(observer, discard, found, error) &&
           connection_await_exit(observer, error);
}

gboolean
recorder_clean_up(const char *dbname, gboolean *found, GError **error)
{
    return rescue(dbname, FALSE, found, error);
}

void
recorder_tell(const Recorder *recorder, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    recorder->options->tell(line);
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

/* The observer connects after the clean-up, so that it sees the server's own preload list. */
Recorder *
recorder_open(const char *dbname, const RecorderOptions *options, GError **error)
{
    gboolean found = FALSE;
    g_autoptr(Connection) observer =
        recorder_clean_up(dbname, &found, error) ? connect_and_lock(dbname, FALSE, error) : NULL;

    if (observer == NULL || !check_versions(observer, error))
        return NULL;

    Recorder *recorder = g_new(Recorder, 1);

    *recorder =
        (Recorder){options, g_strdup(dbname), g_steal_pointer(&observer), FALSE, g_string_new("0")};
    if (found)
        recorder_tell(recorder, "cleaned up after a recording that was killed");
    return recorder;
}

Connection *
recorder_observer(const Recorder *recorder)
{
    return recorder->observer;
}

/* The library is loaded before any list names it: one that cannot be would keep everyone out. */
static gboolean
install(Connection *observer, GError **error)
{
    g_autoptr(GError) cause = NULL;
    gboolean answer;

    if (!connection_execute(observer, &cause, "LOAD 'isolate'"))
        return status_fail(error, STATUS_BAD_INPUT,
                           "%s; run \"make install\" for the server's PostgreSQL", cause->message);
    if (!ask(observer, UNSAFE_SCHEMA, &answer, error))
        return FALSE;
    if (answer)
        return status_fail(error, STATUS_BAD_INPUT,
                           "the schema \"isolate\" must belong to a superuser");
    if (!ask(observer, EXTENSION, &answer, error))
        return FALSE;
    if (!answer)
        return connection_execute(
            observer, error,
            "CREATE EXTENSION isolate; COMMENT ON EXTENSION isolate IS " TEMPORARY);
    return ask(observer, "SELECT FROM isolate.status WHERE recording", &answer, error) &&
           (!answer || status_fail(error, STATUS_BAD_INPUT,
                                   "this database is already being recorded; isolate.stop() ends "
                                   "that recording"));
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

static gboolean
name_strangers(Recorder *recorder, RecordResult *result, gboolean aloud, GError **error)
{
    g_autoptr(Reply) reply = connection_query(
        recorder->observer, error,
        "SELECT concat('role \"', usename, '\", application \"', application_name, '\"'),"
        " string_agg(pid::text, ', ' ORDER BY pid)" STRANGERS
        " AND pid NOT IN (%s) GROUP BY 1 ORDER BY 1",
        recorder->named->str);

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
    {
        const char *who = result_value(reply_result(reply), i, 0);
        const char *pids = result_value(reply_result(reply), i, 1);

        g_string_append_printf(recorder->named, ", %s", pids);
        if (!g_ptr_array_find_with_equal_func(result->strangers, who, g_str_equal, NULL))
            g_ptr_array_add(result->strangers, g_strdup(who));
        if (aloud)
            recorder_tell(recorder,
                          "warning: connected without the library, so not recorded: %s, pid %s",
                          who, pids);
    }
    if (aloud && result->strangers->len > 0)
        recorder_tell(recorder, "if they run SQL or disconnect, the recording is incomplete; "
                                "--reconnect ends idle ones first");
    return reply != NULL;
}

gboolean
recorder_start(Recorder *recorder, RecordResult *result, GError **error)
{
    const RecorderOptions *options = recorder->options;
    Connection *observer = recorder->observer;

    if (!install(observer, error) ||
        (options->max_log_size != NULL && !limit_log(observer, options->max_log_size, error)) ||
        !preload_add(observer, error) ||
        (options->reconnect && !connection_execute(observer, error,
                                                   "SELECT pg_terminate_backend(pid, " EXIT_WAIT_MS
                                                   ")" STRANGERS " AND state = 'idle'")) ||
        !name_strangers(recorder, result, TRUE, error))
        return FALSE;
    recorder->started = TRUE;
    return connection_execute(observer, error, "SELECT isolate.start('%s', true)",
                              options->unit == UNIT_SESSION ? "session" : "transaction");
}

/* If the connection was lost, the recording ended there with a gap, and can still be read. */
gboolean
recorder_stop(Recorder *recorder, RecordResult *result, GError **error)
{
    if (connection_is_lost(recorder->observer))
    {
        connection_free(recorder->observer);
        recorder->observer = connect_and_lock(recorder->dbname, FALSE, error);
    }
    if (recorder->observer != NULL &&
        connection_execute(recorder->observer, error, "SELECT isolate.stop()") &&
        name_strangers(recorder, result, FALSE, error))
        return TRUE;
    g_prefix_error(error, "the recording is lost: ");
    return FALSE;
}

gboolean
recorder_close(Recorder *recorder, GError **error)
{
    gboolean found;
    gboolean ok = recorder->observer != NULL && !recorder->observer->busy &&
                  undo(recorder->observer, recorder->started, &found, NULL);

    /* The next recording would take a backend that is still exiting for a gap. */
    if (ok)
        connection_await_exit(recorder->observer, NULL);
    connection_free(recorder->observer);
    if (!ok && !(ok = rescue(recorder->dbname, recorder->started, &found, error)))
        g_prefix_error(error, "the preload list may still name isolate, until \"isolate record "
                              "--cleanup\" is run: ");
    g_string_free(recorder->named, TRUE);
    g_free(recorder->dbname);
    g_free(recorder);
    return ok;
}

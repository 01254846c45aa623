#include "record/recorder.h"

#include "record/lock.h"
#include "record/observer.h"
#include "record/preload.h"

#define EXIT_WAIT_MS "5000"

#define STRANGERS                                                                                  \
    " FROM pg_stat_activity WHERE datname = current_database() AND state <> 'starting'"            \
    " AND backend_type = 'client backend' AND NOT pg_temp.isolate_has_library(pid)"

/* clang-format off */
#define FUNCTIONS \
    TEMPORARY_FUNCTION("start", "(text, boolean) RETURNS void") \
    TEMPORARY_FUNCTION("has_library", "(integer) RETURNS boolean")
/* clang-format on */

struct Recorder
{
    const RecorderOptions *options;
    char *dbname;
    Connection *observer; /* holds the lock; NULL if it was lost */
    gboolean started;
    gboolean installs_late;
    GString *named; /* the pids of the strangers that have been named, after a 0 */
};

static Connection *
connect_and_lock(const char *dbname, ObserverKind kind, GError **error)
{
    g_autoptr(Connection) observer = observer_connect(dbname, kind, error);

    return observer != NULL && lock_take(observer, LOCK_DATABASE, error)
               ? g_steal_pointer(&observer)
               : NULL;
}

/* Undoes whatever the database says that a recorder did. */
static gboolean
undo(Connection *observer, gboolean discard, gboolean *found, GError **error)
{
    return preload_restore(observer, PRELOAD_DATABASE, found, error) &&
           observer_uninstall(observer, discard, found, error);
}

Connection *
recorder_connect_rescuer(const char *dbname, GError **error)
{
    return connect_and_lock(dbname, OBSERVER_RESCUER, error);
}

static gboolean
rescue(const char *dbname, gboolean discard, gboolean *found, GError **error)
{
    g_autoptr(Connection) observer = connect_and_lock(dbname, OBSERVER_RESCUER, error);

    return observer != NULL && undo(observer, discard, found, error) &&
           connection_await_exit(observer, error);
}

gboolean
recorder_clean_up(const char *dbname, gboolean *found, GError **error)
{
    return rescue(dbname, FALSE, found, error);
}

G_GNUC_PRINTF(2, 3)
static void
recorder_tell(const Recorder *recorder, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    recorder->options->tell(line);
}

static Connection *
connect_observer(const char *dbname, const RecorderOptions *options, GError **error)
{
    g_autoptr(Connection) observer = connect_and_lock(dbname, OBSERVER_PLAIN, error);

    return observer != NULL && observer_load(observer, options->max_log_size, error) &&
                   connection_execute(observer, error, FUNCTIONS)
               ? g_steal_pointer(&observer)
               : NULL;
}

/* The observer connects after the clean-up, so that it sees the server's own preload list. */
Recorder *
recorder_open(const char *dbname, const RecorderOptions *options, GError **error)
{
    gboolean found = FALSE;
    g_autoptr(Connection) observer =
        recorder_clean_up(dbname, &found, error) ? connect_observer(dbname, options, error) : NULL;

    if (observer == NULL)
        return NULL;

    Recorder *recorder = g_new(Recorder, 1);

    *recorder = (Recorder){options, g_strdup(dbname), g_steal_pointer(&observer),
                           .named = g_string_new("0")};
    if (found)
        recorder_tell(recorder, "cleaned up after a recording that was killed");
    return recorder;
}

Connection *
recorder_observer(const Recorder *recorder)
{
    return recorder->observer;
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
recorder_meet_strangers(Recorder *recorder, RecordResult *result, GError **error)
{
    return (!recorder->options->reconnect ||
            connection_execute(recorder->observer, error,
                               "SELECT pg_terminate_backend(pid, " EXIT_WAIT_MS ")" STRANGERS
                               " AND state = 'idle'")) &&
           name_strangers(recorder, result, TRUE, error);
}

/* A schema that is in the extension's way stays the application's until the recording stops. */
static gboolean
install(Recorder *recorder, GError **error)
{
    Connection *observer = recorder->observer;
    gboolean taken;

    if (!observer_check_schema(observer, &recorder->installs_late, error))
        return FALSE;
    if (recorder->installs_late)
        return recorder->options->may_install_late ||
               status_fail(error, STATUS_BAD_INPUT,
                           "the schema \"isolate\" must belong to a superuser");
    return observer_install(observer, error) &&
           observer_ask(observer, "SELECT FROM isolate.status WHERE recording", &taken, error) &&
           (!taken || status_fail(error, STATUS_BAD_INPUT,
                                  "this database is already being recorded, by isolate.start() or "
                                  "by an \"isolate record\" whose pattern matches it"));
}

gboolean
recorder_start(Recorder *recorder, RecordResult *result, GError **error)
{
    if (!install(recorder, error) || !preload_add(recorder->observer, PRELOAD_DATABASE, error) ||
        !recorder_meet_strangers(recorder, result, error))
        return FALSE;
    recorder->started = TRUE;
    return connection_execute(recorder->observer, error, "SELECT pg_temp.isolate_start('%s', true)",
                              recorder->options->unit == UNIT_SESSION ? "session" : "transaction");
}

gboolean
recorder_visit(Recorder *recorder, gboolean stops, RecordResult *result, GError **error)
{
    return observer_install(recorder->observer, error) &&
           (!stops || connection_execute(recorder->observer, error, "SELECT isolate.stop()")) &&
           name_strangers(recorder, result, FALSE, error);
}

/* If the connection was lost, the recording ended there with a gap, and can still be read. */
gboolean
recorder_stop(Recorder *recorder, RecordResult *result, GError **error)
{
    if (connection_is_lost(recorder->observer))
    {
        connection_free(recorder->observer);
        recorder->observer = connect_observer(recorder->dbname, recorder->options, error);
    }
    if (recorder->observer != NULL &&
        (!recorder->installs_late || observer_install(recorder->observer, error)) &&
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
        g_prefix_error(error, RECORDER_LEFT_A_MESS);
    g_string_free(recorder->named, TRUE);
    g_free(recorder->dbname);
    g_free(recorder);
    return ok;
}

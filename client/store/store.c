/*
 * The mutex guards the connection, so that an error's message is that of the call that failed.
 * Each query is one statement, and so atomic, even against another process on the same file.
 */
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "status.h"

/* SCHEMA brings any older store to this one.  Version 0 had one draft a scenario, in "draft". */
#define STORE_VERSION 1

#define BUSY_MILLISECONDS 5000
#define NOW "CAST(strftime('%s', 'now') AS integer)"

/* clang-format off */
#define SCHEMA \
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; BEGIN IMMEDIATE;" \
    "CREATE TABLE IF NOT EXISTS revision (name text, revision integer, time integer," \
    "  text text NOT NULL, PRIMARY KEY (name, revision));" \
    "CREATE TABLE IF NOT EXISTS unsaved (scenario text, editor text, time integer," \
    "  text text NOT NULL, PRIMARY KEY (scenario, editor));" \
    "CREATE TABLE IF NOT EXISTS draft (scenario, time, text);" \
    "REPLACE INTO unsaved SELECT scenario, '', time, text FROM draft;" \
    "DROP TRIGGER IF EXISTS purge; DROP TABLE draft;" \
    "CREATE TABLE IF NOT EXISTS bin (name text PRIMARY KEY);" \
    "CREATE TRIGGER IF NOT EXISTS revive AFTER INSERT ON revision BEGIN" \
    "  DELETE FROM bin WHERE name = new.name; END;" \
    "CREATE TRIGGER purge AFTER DELETE ON revision BEGIN" \
    "  DELETE FROM bin WHERE name = old.name;" \
    "  DELETE FROM unsaved WHERE scenario = '" STORE_SAVED "' || old.name; END;" \
    "CREATE TABLE IF NOT EXISTS run (run integer PRIMARY KEY AUTOINCREMENT, time integer," \
    "  summary json_text, result json_text);" \
    "CREATE TRIGGER IF NOT EXISTS forget AFTER INSERT ON run BEGIN" \
    "  DELETE FROM run WHERE run <= new.run - " G_STRINGIFY(STORE_MAX_RUNS) "; END;" \
    "CREATE TABLE IF NOT EXISTS job (job integer PRIMARY KEY AUTOINCREMENT," \
    "  summary json_text, record json_text);" \
    "CREATE TRIGGER IF NOT EXISTS forget_job AFTER INSERT ON job BEGIN" \
    "  DELETE FROM job WHERE job <= new.job - " G_STRINGIFY(STORE_MAX_JOBS) "; END;" \
    "PRAGMA user_version = " G_STRINGIFY(STORE_VERSION) "; COMMIT"

static const char *const queries[] = {
    [QUERY_SAVED] = "SELECT name, max(revision) AS revision, text FROM revision"
        " WHERE name NOT IN bin GROUP BY name",
    [QUERY_NEWEST] = "SELECT text, name IN bin AS deleted FROM revision WHERE name = ?1"
        " ORDER BY revision DESC LIMIT 1",
    [QUERY_TEXT_THEN] = "SELECT text FROM revision WHERE '" STORE_SAVED "' || name = ?1"
        " AND time <= ?2 ORDER BY revision DESC LIMIT 1",
    [QUERY_REVISIONS] = "SELECT revision, time, text FROM revision WHERE name = ?1"
        " ORDER BY revision DESC",
    [QUERY_SAVE] = "INSERT INTO revision SELECT ?1, coalesce(newest, 0) + 1, " NOW ", ?2"
        " FROM (SELECT max(revision) AS newest, text FROM revision WHERE name = ?1)"
        " WHERE text IS NOT ?2 OR ?1 IN bin",
    [QUERY_CREATE] = "INSERT INTO revision SELECT ?1, 1, " NOW ", ?2"
        " WHERE NOT EXISTS (SELECT 1 FROM revision WHERE name = ?1)",
    [QUERY_BIN] = "SELECT name, count(*) AS revisions FROM bin JOIN revision USING (name)"
        " GROUP BY name ORDER BY bin.rowid DESC",
    [QUERY_DELETE] = "REPLACE INTO bin SELECT DISTINCT name FROM revision WHERE name = ?1",
    [QUERY_UNDELETE] = "DELETE FROM bin WHERE name = ?1",
    [QUERY_PURGE] = "DELETE FROM revision WHERE name = ?1 AND name IN bin",
    [QUERY_DRAFTED] = "SELECT scenario, max(time) AS time FROM unsaved"
        " WHERE scenario NOT IN (SELECT '" STORE_SAVED "' || name FROM bin)"
        " GROUP BY scenario ORDER BY 2 DESC",
    [QUERY_DRAFTS] = "SELECT editor, time, text FROM unsaved WHERE scenario = ?1"
        " ORDER BY rowid DESC",
    [QUERY_KEEP_DRAFT] = "REPLACE INTO unsaved VALUES (?1, ?2, " NOW ", ?3)",
    [QUERY_DROP_DRAFT] = "DELETE FROM unsaved WHERE scenario = ?1 AND (editor = ?2 OR text = ?3)",
    [QUERY_JOBS] = "SELECT job, summary FROM job ORDER BY job DESC",
    [QUERY_JOB] = "SELECT record FROM job WHERE job = ?1",
    [QUERY_KEEP_JOB] = "REPLACE INTO job VALUES (?1, ?2, ?3)",
    [QUERY_RUNS] = "SELECT run, time, summary FROM run ORDER BY run DESC",
    [QUERY_RUN] = "SELECT time, result FROM run WHERE run = ?1",
    [QUERY_ADD_RUN] = "INSERT INTO run VALUES (NULL, " NOW ", ?1, ?2)",
};
/* clang-format on */

struct Store
{
    GMutex mutex;
    sqlite3 *database;
    char *path;
};

static gboolean
fail(const Store *store, const char *cause, GError **error)
{
    return status_fail(error, STATUS_NO_VERDICT, "could not use %s: %s", store->path, cause);
}

/* Runs hold row values, so the file is its owner's alone.  SQLite gives its own files the same
 * mode. */
static gboolean
create_file(const Store *store, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(store->path);
    int file = g_mkdir_with_parents(directory, 0700) == 0
                   ? open(store->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                   : -1;

    return (file >= 0 && close(file) == 0) || fail(store, g_strerror(errno), error);
}

static int
take_number(void *number, int count G_GNUC_UNUSED, char **values, char **names G_GNUC_UNUSED)
{
    *(gint64 *) number = g_ascii_strtoll(values[0], NULL, 10);
    return 0;
}

static gboolean
connect_file(Store *store, GError **error)
{
    gint64 version = 0;

    if (sqlite3_open(store->path, &store->database) != SQLITE_OK ||
        sqlite3_busy_timeout(store->database, BUSY_MILLISECONDS) != SQLITE_OK ||
        sqlite3_exec(store->database, "PRAGMA user_version", take_number, &version, NULL) !=
            SQLITE_OK)
        return fail(store, sqlite3_errmsg(store->database), error);
    if (version > STORE_VERSION)
        return fail(store,
                    "a newer isolate wrote it; use that one, or name another file with --store",
                    error);
    return sqlite3_exec(store->database, SCHEMA, NULL, NULL, NULL) == SQLITE_OK ||
           fail(store, sqlite3_errmsg(store->database), error);
}

Store *
store_open(const char *path, GError **error)
{
    Store *store = g_new0(Store, 1);

    g_mutex_init(&store->mutex);
    store->path = path != NULL
                      ? g_canonicalize_filename(path, NULL)
                      : g_build_filename(g_get_user_data_dir(), "isolate", "workbench.db", NULL);
    if (create_file(store, error) && connect_file(store, error))
        return store;
    store_close(store);
    return NULL;
}

void
store_close(Store *store)
{
    sqlite3_close(store->database);
    g_mutex_clear(&store->mutex);
    g_free(store->path);
    g_free(store);
}

const char *
store_path(const Store *store)
{
    return store->path;
}

static int
bind_value(sqlite3_stmt *statement, int position, const json_t *value)
{
    if (json_is_integer(value))
        return sqlite3_bind_int64(statement, position, json_integer_value(value));
    if (json_is_string(value))
        return sqlite3_bind_text(statement, position, json_string_value(value), -1, SQLITE_STATIC);
    if (json_is_null(value))
        return sqlite3_bind_null(statement, position);
    return sqlite3_bind_text(statement, position, json_dumps(value, JSON_COMPACT), -1, free);
}

static json_t *
column_value(sqlite3_stmt *statement, int column)
{
    if (sqlite3_column_type(statement, column) == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));

    const char *text = (const char *) sqlite3_column_text(statement, column);

    if (g_strcmp0(sqlite3_column_decltype(statement, column), "json_text") == 0)
        return json_loads(text, 0, NULL);
    return json_string(text);
}

static json_t *
row_object(sqlite3_stmt *statement)
{
    json_t *row = json_object();

    for (int i = 0; i < sqlite3_column_count(statement); i++)
        json_object_set_new(row, sqlite3_column_name(statement, i), column_value(statement, i));
    return row;
}

json_t *
store_query(Store *store, Query query, json_t *parameters, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->mutex);
    json_t *rows = json_array();
    sqlite3_stmt *statement = NULL;
    int code = sqlite3_prepare_v2(store->database, queries[query], -1, &statement, NULL);

    for (gsize i = 0; code == SQLITE_OK && i < json_array_size(parameters); i++)
        code = bind_value(statement, (int) i + 1, json_array_get(parameters, i));
    while ((code == SQLITE_OK || code == SQLITE_ROW) &&
           (code = sqlite3_step(statement)) == SQLITE_ROW)
        json_array_append_new(rows, row_object(statement));
    if (code != SQLITE_DONE)
    {
        fail(store, sqlite3_errmsg(store->database), error);
        g_clear_pointer(&rows, json_decref);
    }
    else if (!sqlite3_stmt_readonly(statement) && sqlite3_changes(store->database) > 0)
        json_array_append_new(rows, json_integer(sqlite3_last_insert_rowid(store->database)));
    sqlite3_finalize(statement);
    json_decref(parameters);
    return rows;
}

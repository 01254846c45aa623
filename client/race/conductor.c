#include "race/conductor.h"

#include "containers.h"
#include "engine/postgres/connection.h"
#include "race/ledger.h"
#include "record/recorder.h"
#include "replay/outcome.h"

/* clang-format off */
#define DECLARE(name, signature) \
    "CREATE FUNCTION isolate_race." name signature " LANGUAGE c AS 'isolate', 'isolate_race_" name "';"

/*
 * Whoever could write to the log could have a superuser write any row.  So default privileges
 * are taken back.
 */
static const char installation[] =
    "CREATE SCHEMA isolate_race;"
    "REVOKE ALL ON SCHEMA isolate_race FROM PUBLIC;"
    "DO $$DECLARE other regrole; BEGIN"
    " FOR other IN SELECT grantee FROM pg_namespace, aclexplode(nspacl)"
    "  WHERE nspname = 'isolate_race' AND grantee <> nspowner"
    " LOOP EXECUTE format('REVOKE ALL ON SCHEMA isolate_race FROM %s', other); END LOOP; END$$;"
    DECLARE("begin", "(regclass) RETURNS void")
    DECLARE("end", "() RETURNS void")
    DECLARE("record", "() RETURNS void")
    DECLARE("observe", "(int, int, int, int) RETURNS text")
    DECLARE("stop", "() RETURNS void")
    DECLARE("pass", "(bigint) RETURNS void")
    DECLARE("probe", "(bigint, int) RETURNS void")
    DECLARE("command", "(int) RETURNS void")
    DECLARE("entries", "() RETURNS TABLE (number bigint, side bigint, pid bigint, first bigint,"
            " last bigint, flags bigint, shape bigint, client bigint, sql text, parameters text,"
            " state text, read text, written text)")
    DECLARE("analyse", "(int) RETURNS text")
    DECLARE("sequences", "(text) RETURNS void")
    DECLARE("share", "(oid) RETURNS void")
    DECLARE("draws", "() RETURNS text")
    DECLARE("cells", "(oid, int, bytea) RETURNS TABLE (tab text, col text, key boolean, value text)")
    DECLARE("change", "(oid, int, bytea, tid, bigint) RETURNS tid");

static const char read_rows[] =
    "SELECT n, place, tab, col, key, value FROM"
    " (SELECT relation, layout, image, sum(sign) n FROM isolate_race.log WHERE entry > 0"
    "  GROUP BY 1, 2, 3 HAVING sum(sign) <> 0) net, generate_series(1, abs(n)) copy,"
    " isolate_race.cells(relation, layout, image) WITH ORDINALITY c (tab, col, key, value, place)"
    " ORDER BY tab, image, copy, place";
/* clang-format on */

static gboolean
call(Connection *conductor, const char *sql, const char *argument, GError **error)
{
    g_autoptr(Reply) reply = connection_call(conductor, sql, argument != NULL, &argument, error);

    return reply != NULL;
}

/* A new copy of the one value that the call returns. */
static char *
ask(Connection *conductor, const char *sql, const char *argument, GError **error)
{
    g_autoptr(Reply) reply = connection_call(conductor, sql, argument != NULL, &argument, error);

    return reply != NULL ? g_strdup(result_value(reply_result(reply), 0, 0)) : NULL;
}

/* Its own statements must be taken for no request's. */
static gboolean
stand_aside(Connection *connection, GError **error)
{
    return connection_execute(connection, error,
                              "SET isolate.record = off; SET lock_timeout = '20s'");
}

Connection *
conductor_open(const Connection *observer, GError **error)
{
    g_autoptr(Connection) conductor =
        connection_open_uninterruptible(connection_conninfo(observer), error);

    if (conductor == NULL || !stand_aside(conductor, error) ||
        !connection_execute(conductor, error, "BEGIN; %s", installation) ||
        !ledger_create(conductor, error) ||
        !connection_execute(conductor, error,
                            "COMMIT; SET synchronous_commit = off;"
                            "SELECT isolate_race.begin('isolate_race.log')"))
        return NULL;
    return g_steal_pointer(&conductor);
}

gboolean
conductor_close(Connection *conductor, GPtrArray *notes, GError **error)
{
    gboolean ok = ledger_finish(conductor, notes, error);

    if (ok)
        connection_await_exit(conductor, NULL);
    connection_free(conductor);
    return ok;
}

/* A schema that anyone else owns is not ours, and its functions must not be called. */
gboolean
conductor_clean_up(const char *dbname, gboolean *found, GPtrArray *notes, GError **error)
{
    g_autoptr(Connection) rescuer = recorder_connect_rescuer(dbname, error);
    g_autofree char *count =
        rescuer != NULL
            ? ask(rescuer,
                  "SELECT count(*) FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner"
                  " WHERE nspname = 'isolate_race' AND rolsuper",
                  NULL, error)
            : NULL;

    *found = count != NULL && *count != '0';
    return count != NULL &&
           (!*found || (stand_aside(rescuer, error) && ledger_finish(rescuer, notes, error))) &&
           connection_await_exit(rescuer, error);
}

gboolean
conductor_close_anew(Connection *observer, const char *dbname, GPtrArray *notes)
{
    gboolean found;

    if (connection_is_lost(observer))
        return conductor_clean_up(dbname, &found, notes, NULL) && found;

    g_autoptr(Connection) other =
        connection_open_uninterruptible(connection_conninfo(observer), NULL);

    return other != NULL && stand_aside(other, NULL) &&
           conductor_close(g_steal_pointer(&other), notes, NULL);
}

gboolean
conductor_observe(Connection *conductor, const Steering *steering, int milliseconds, Census *census,
                  GError **error)
{
    g_autofree char *text = steering == NULL
                                ? g_strdup_printf("%d", milliseconds)
                                : g_strdup_printf("%d %d %u %u", milliseconds, steering->side,
                                                  steering->turn, steering->mode);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    const char *arguments[4] = {NULL};

    memcpy(arguments, words, g_strv_length(words) * sizeof(char *));

    g_autoptr(Reply) reply = connection_call(
        conductor, "SELECT isolate_race.observe($1, $2, $3, $4)", 4, arguments, error);
    guint64 numbers[8];

    if (reply == NULL)
        return FALSE;

    char *at = (char *) result_value(reply_result(reply), 0, 0);

    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = g_ascii_strtoull(at, &at, 10);
    *census = (Census){numbers[0], numbers[1], {numbers[2], numbers[3]}, {numbers[4], numbers[5]},
                       numbers[6], numbers[7]};
    return TRUE;
}

gboolean
conductor_stop(Connection *conductor, GError **error)
{
    return connection_execute(conductor, error, "SELECT isolate_race.stop()");
}

gboolean
conductor_pass(Connection *conductor, gint64 shape, GError **error)
{
    return connection_execute(conductor, error, "SELECT isolate_race.pass('%" G_GINT64_FORMAT "')",
                              shape);
}

gboolean
conductor_probe(Connection *conductor, gint64 shape, GTimeSpan span, GError **error)
{
    return connection_execute(conductor, error,
                              "SELECT isolate_race.probe('%" G_GINT64_FORMAT "', %d)", shape,
                              (int) (span / G_TIME_SPAN_MILLISECOND) + 1);
}

gboolean
conductor_note_command(Connection *conductor, int group, GError **error)
{
    g_autofree char *argument = g_strdup_printf("%d", group);

    return call(conductor, "SELECT isolate_race.command($1)", argument, error);
}

gboolean
conductor_sequences(Connection *conductor, const char *action, GError **error)
{
    return call(conductor, "SELECT isolate_race.sequences($1)", action, error);
}

gboolean
conductor_record(Connection *conductor, GError **error)
{
    return call(conductor, "SELECT isolate_race.record()", NULL, error);
}

GStrv
conductor_analyse(Connection *conductor, guint turns, gboolean *feels_commits, GError **error)
{
    g_autofree char *argument = g_strdup_printf("%u", turns);
    g_autofree char *text =
        ask(conductor, "SELECT isolate_race.analyse($1) || chr(10)", argument, error);

    if (text == NULL)
        return NULL;
    *feels_commits = text[0] == '1';
    return g_strsplit(text + 1, "\n", -1);
}

static void
entry_free(gpointer data)
{
    Entry *entry = data;

    g_free(entry->sql);
    g_free(entry->parameters);
    g_free(entry->sqlstate);
    g_strfreev(entry->read);
    g_strfreev(entry->written);
    g_free(entry);
}

static char *
unless_empty(const char *text)
{
    return *text != '\0' ? g_strdup(text) : NULL;
}

GPtrArray *
conductor_take_entries(Connection *conductor, GError **error)
{
    g_autoptr(Reply) reply = connection_call(
        conductor, "SELECT * FROM isolate_race.entries() ORDER BY number", 0, NULL, error);

    if (reply == NULL)
        return NULL;

    GPtrArray *entries = g_ptr_array_new_with_free_func(entry_free);

    ptr_array_foreach(const GPtrArray, row, reply_result(reply)->rows)
    {
        char **cells = (char **) row->pdata;
        gint64 numbers[8];

        for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
            numbers[i] = g_ascii_strtoll(*cells++, NULL, 10);

        Entry entry = {numbers[0],
                       numbers[1],
                       numbers[2],
                       numbers[3],
                       numbers[4],
                       numbers[5],
                       numbers[6],
                       numbers[7],
                       g_strdup(cells[0]),
                       unless_empty(cells[1]),
                       unless_empty(cells[2]),
                       g_strsplit(cells[3], "\n", -1),
                       g_strsplit(cells[4], "\n", -1)};

        g_ptr_array_add(entries, g_memdup2(&entry, sizeof(entry)));
    }
    return entries;
}

static void
row_free(gpointer data)
{
    WrittenRow *row = data;

    g_free(row->table);
    g_string_free(row->key, TRUE);
    g_ptr_array_unref(row->columns);
    g_ptr_array_unref(row->values);
    g_free(row);
}

GPtrArray *
conductor_read_rows(Connection *conductor, GError **error)
{
    enum
    {
        COUNT,
        PLACE,
        TABLE,
        COLUMN,
        IS_KEY,
        VALUE
    };
    g_autoptr(Reply) reply = connection_call(conductor, read_rows, 0, NULL, error);

    if (reply == NULL)
        return NULL;

    GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);

    ptr_array_foreach(const GPtrArray, line, reply_result(reply)->rows)
    {
        char **cells = (char **) line->pdata;

        if (g_str_equal(cells[PLACE], "1"))
            g_ptr_array_add(rows, g_memdup2(&(WrittenRow){g_strdup(cells[TABLE]),
                                                          *cells[COUNT] != '-', g_string_new(NULL),
                                                          g_ptr_array_new_with_free_func(g_free),
                                                          g_ptr_array_new_with_free_func(g_free)},
                                            sizeof(WrittenRow)));

        WrittenRow *row = rows->pdata[rows->len - 1];

        g_ptr_array_add(row->columns, g_strdup(cells[COLUMN]));
        g_ptr_array_add(row->values, g_strdup(cells[VALUE]));
        if (*cells[IS_KEY] == 't')
            g_string_append_printf(row->key, "%s%s=%s", row->key->len > 0 ? ", " : "",
                                   cells[COLUMN], cells[VALUE]);
    }
    return rows;
}

GArray *
conductor_read_draws(Connection *conductor, GError **error)
{
    g_autofree char *text = ask(conductor, "SELECT isolate_race.draws()", NULL, error);

    if (text == NULL)
        return NULL;

    GArray *draws = g_array_new(FALSE, FALSE, sizeof(Draw));

    for (char *at = text; *at != '\0'; at++)
    {
        Draw draw = {.first = g_ascii_strtoll(at, &at, 10)};

        draw.end = g_ascii_strtoll(at, &at, 10);
        g_array_append_val(draws, draw);
    }
    return draws;
}

gboolean
tables_meet(GStrv a, GStrv b)
{
    for (; *a != NULL && *b != NULL; a++)
        if (g_str_equal(*a, "*") || g_str_equal(*b, "*") ||
            g_strv_contains((const char *const *) b, *a))
            return TRUE;
    return FALSE;
}

/*
 * All that an undo needs is in the schema isolate_race, and changes in the same transaction
 * as the rows do.  So whenever this process dies, the database says what is left to do.
 *
 * "log" has the records of the run in hand, under the numbers of their entries, which are
 * negative for a real request.  A record whose sign is 0 names a sequence that was drawn from.
 * "kept" has them in batches: a real request's under its number, and a run's under a negative
 * one.  "fates" says which batches were vouched for, and which were doubted.  What is put back
 * while real requests are undone goes to batch 0, since it may yet have to give way to them.
 */
#include "race/ledger.h"

#include "common/race.h"
#include "containers.h"
#include "engine/postgres/connection.h"
#include "race/result.h"

#define SQLSTATE_DUPLICATE_KEY "23505"
#define SQLSTATE_EXCLUSION "23P01"
#define SQLSTATE_FOREIGN_KEY "23503"

#define BATCH(run) (-1 - (int) (run))
#define LAST_RUN (G_MININT + 1)
#define DISPLACED (G_MININT + 2)

/* clang-format off */
/* Row security keeps out pg_read_all_data and pg_write_all_data. */
static const char tables[] =
    "CREATE TABLE isolate_race.log (entry int, client bigint, stranger boolean, shape bigint,"
    " relation oid, layout int, sign int, location tid, image bytea);"
    "CREATE TABLE isolate_race.kept (batch int, undone boolean, LIKE isolate_race.log);"
    "CREATE TABLE isolate_race.fates (batch int, doubted boolean);"
    "CREATE INDEX ON isolate_race.kept (batch);"
    "CREATE INDEX ON isolate_race.kept (batch) WHERE undone;"
    "ALTER TABLE isolate_race.log REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY;"
    "ALTER TABLE isolate_race.kept REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY;"
    "ALTER TABLE isolate_race.fates REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY";

/*
 * Applies the sum of "records", forwards or backwards.  Deletions go first, to free their keys.
 * A scan locks rows in the order in which they lie, so that must not drift from run to run.  They
 * go back in the order of their numeric keys, or else as they lay; and one that was changed and
 * changed back, whose count is null, is moved too.
 * The last sort waits for all the changes, and then each row's foreign keys are checked.
 */
#define APPLY(direction) \
    ", changed AS MATERIALIZED (SELECT relation, layout, image," \
    "   isolate_race.change(relation, layout, image, location, n) inserted, n FROM" \
    "  (SELECT relation, layout, image, nullif(" direction "sum(sign), 0) n," \
    "          max(location) FILTER (WHERE " direction "sign < 0) location" \
    "   FROM records GROUP BY 1, 2, 3 " \
    "   HAVING sum(sign) <> 0 OR sum(sign::bigint * hashtid(records.location)) <> 0" \
    "   ORDER BY " direction "sum(sign) >= 0," \
    "            (SELECT min(value::numeric) FROM pg_class, isolate_race.cells(oid, layout, image)" \
    "             WHERE oid = relation AND key AND value ~ '^[0-9]+$')," \
    "            min(records.location) FILTER (WHERE " direction "sign > 0)) net)" \
    " SELECT count(isolate_race.change(relation, layout, image, inserted, 0))" \
    " FROM (SELECT * FROM changed WHERE n <> 0 ORDER BY relation) sorted"

#define IS_VOUCHED "batch IN (SELECT batch FROM isolate_race.fates WHERE NOT doubted)"

/*
 * A client whose write has been vouched for is no stranger any more.  A worker that came first in a
 * turn, whose "stranger" is null, may share its client with the application.  So it counts as one
 * but for a statement that was vouched for, or sent for a real request that is yet to be redone.
 */
#define IS_STRANGERS \
    "CASE WHEN stranger IS NULL THEN (client, shape) NOT IN (SELECT client, shape" \
    "  FROM isolate_race.kept WHERE (undone AND stranger IS NOT TRUE) OR " IS_VOUCHED ")" \
    " ELSE stranger AND client NOT IN (SELECT client FROM isolate_race.kept WHERE " IS_VOUCHED ")" \
    " END"

static const char undo_run[] =
    "WITH logged AS (DELETE FROM isolate_race.log WHERE entry > 0 AND entry <> ALL ($3)"
    "  RETURNING *),"
    " records AS MATERIALIZED (SELECT * FROM logged"
    "  WHERE CASE WHEN entry >= $2 THEN true ELSE isolate_race.share(relation) IS NULL END),"
    " saved AS (INSERT INTO isolate_race.kept SELECT $1, false, * FROM records)" APPLY("-");

#define SPARE(condition) \
    "WITH spared AS (DELETE FROM isolate_race.log WHERE entry > 0 AND " condition " RETURNING *)" \
    " SELECT isolate_race.share(relation) FROM spared GROUP BY relation"

static const char undecided[] =
    "SELECT batch, string_agg(DISTINCT entry::text, ',') FILTER (WHERE " IS_STRANGERS ")"
    " FROM isolate_race.kept WHERE batch < 0"
    " AND batch NOT IN (SELECT batch FROM isolate_race.fates) GROUP BY 1 ORDER BY 1 DESC";

#define REDO \
    "WITH records AS (UPDATE isolate_race.kept SET undone = false WHERE undone RETURNING *)" \
    APPLY("")

/* A row's key is new if more rows have it than before. */
static const char new_keys[] =
    "SELECT value, string_agg(tab, chr(10)) FROM (SELECT tab, value"
    " FROM (SELECT * FROM isolate_race.kept WHERE batch = $1 AND sign <> 0 OFFSET 0) records,"
    " isolate_race.cells(relation, layout, image) WHERE key"
    " GROUP BY 1, 2 HAVING sum(sign) > 0) keys GROUP BY 1";

#define IS_DOUBTED "batch IN (SELECT batch FROM isolate_race.fates WHERE doubted)"

/* For each doubted batch, the statements that would make its changes again, and take its ids. */
static const char scripts[] =
    "SELECT string_agg(format(CASE WHEN n > 0"
    "  THEN 'INSERT INTO %1$s %2$s;%4$s'"
    "  ELSE 'DELETE FROM ONLY %1$s WHERE ctid = (SELECT ctid FROM ONLY %1$s WHERE %3$s LIMIT 1);'"
    "  END, relation::regclass, coalesce(cells, 'DEFAULT VALUES'), coalesce(test, 'true'), draws),"
    "  chr(10) ORDER BY n > 0, relation)"
    " FROM (SELECT batch, relation, layout, image, sum(sign) n FROM isolate_race.kept"
    "       WHERE " IS_DOUBTED " AND relation IN (SELECT oid FROM pg_class)"
    "       GROUP BY 1, 2, 3, 4 HAVING sum(sign) <> 0) net, generate_series(1, abs(n)),"
    " LATERAL (SELECT '(' || string_agg(quote_ident(col), ', ') || ') OVERRIDING SYSTEM VALUE'"
    "   || ' VALUES (' || string_agg(quote_nullable(value), ', ') || ')' cells,"
    "   string_agg(format('%I::text IS NOT DISTINCT FROM %L::%s::text', col, value,"
    "                     format_type(atttypid, atttypmod)), ' AND ') test,"
    "   string_agg(format(' SELECT setval(%1$L, %2$L) FROM %1$s"
    " WHERE %2$L BETWEEN last_value AND %3$s;', seqrelid::regclass, value, seqmax), '')"
    "    FILTER (WHERE seqincrement > 0 AND atttypid = ANY ('{int2,int4,int8}'::regtype[])) draws"
    "  FROM isolate_race.cells(relation, layout, image) JOIN pg_attribute"
    "  ON attrelid = relation AND attname = col AND attgenerated = '' LEFT JOIN pg_sequence"
    "  ON seqrelid = pg_get_serial_sequence(relation::regclass::text, col)::regclass) texts"
    " GROUP BY batch ORDER BY abs(batch)";

static const char script_head[] =
    "-- Writes that isolate race took out of the database, and that may not be the requests' own.\n"
    "-- Each transaction puts back those of one run.  Run the ones you want as a superuser.\n"
    "SET client_encoding = 'UTF8';\n"
    "SET search_path = pg_catalog;\n"
    "SET session_replication_role = replica;\n";
/* clang-format on */

gboolean
ledger_create(Connection *conductor, GError **error)
{
    return connection_execute(conductor, error, "%s", tables);
}

static gboolean
met_another_write(const Connection *conductor)
{
    return conductor->reply != NULL && conductor->reply->sqlstate != NULL &&
           g_strv_contains(NAMES(SQLSTATE_ROW_CHANGED, SQLSTATE_DUPLICATE_KEY, SQLSTATE_EXCLUSION,
                                 SQLSTATE_FOREIGN_KEY),
                           conductor->reply->sqlstate);
}

static gboolean
undo_all_but(Connection *conductor, int batch, int first_entry, const char *entries, GError **error)
{
    g_autofree char *number = g_strdup_printf("%d", batch);
    g_autofree char *first = g_strdup_printf("%d", first_entry);
    g_autofree char *array = g_strdup_printf("{%s}", entries);
    g_autoptr(Reply) reply =
        connection_call(conductor, undo_run, 3, NAMES(number, first, array), error);

    return reply != NULL;
}

/* Sets *given_up if the rows are to stay as they are; after any other failure, one can retry. */
static gboolean
undo(Connection *conductor, int batch, int first_entry, gboolean *given_up, GError **error)
{
    if (undo_all_but(conductor, batch, first_entry, "", error))
        return TRUE;
    *given_up = met_another_write(conductor);
    if (!*given_up)
        return FALSE;
    g_prefix_error(error, "the last run's writes stay in the database, since undoing them "
                          "would touch another session's: ");
    connection_execute(conductor, NULL, SPARE("true"));
    return FALSE;
}

gboolean
ledger_undo_run(Connection *conductor, guint run, int first_entry, GError **error)
{
    gboolean given_up;

    return undo(conductor, BATCH(run), first_entry, &given_up, error);
}

gboolean
ledger_undo_all_but(Connection *conductor, guint run, int first_entry, const char *entries)
{
    return undo_all_but(conductor, BATCH(run), first_entry, entries, NULL);
}

gboolean
ledger_spare(Connection *conductor, const char *entries, GError **error)
{
    return connection_execute(conductor, error, SPARE("entry IN (%s)"), entries);
}

static gboolean
decide(Connection *conductor, int batch, const char *doubted, GError **error)
{
    g_autofree char *argument = g_strdup_printf("%d", batch);
    g_autoptr(Reply) reply =
        connection_call(conductor, "INSERT INTO isolate_race.fates VALUES ($1, $2)", 2,
                        NAMES(argument, doubted), error);

    return reply != NULL;
}

gboolean
ledger_vouch(Connection *conductor, guint run, GError **error)
{
    return decide(conductor, BATCH(run), "f", error);
}

gboolean
ledger_doubt(Connection *conductor, guint run, GError **error)
{
    return decide(conductor, BATCH(run), "t", error);
}

/* A parent may be among the rest of the batch, so each of its tables is shared. */
static gboolean
put_back(Connection *conductor, int batch, const char *entries, GError **error)
{
    g_autofree char *which = g_strdup_printf("entry IN (%s)", entries ? entries : "entry");

    return connection_execute(conductor, error,
                              "SELECT isolate_race.share(relation) FROM isolate_race.kept"
                              " WHERE batch = %d AND (sign <> 0 OR %s) GROUP BY relation;"
                              "WITH records AS (UPDATE isolate_race.kept SET batch = 0,"
                              " undone = false WHERE batch = %d AND %s RETURNING *)" APPLY(""),
                              batch, which, batch, which);
}

/* A whole run would be in the way of a real request that is undone, and that one matters more. */
static PutBack
put_back_somehow(Connection *conductor, int batch, const char *entries, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Reply) undone = connection_query(
        conductor, error, "SELECT 1 FROM isolate_race.kept WHERE undone AND %d < 0 LIMIT 1", batch);

    if (undone == NULL)
        return PUT_BACK_FAILED;
    if (entries != NULL && put_back(conductor, batch, entries, &failure))
        return PUT_BACK_ENTRIES;
    if ((failure == NULL || met_another_write(conductor)) && reply_result(undone)->rows->len == 0)
    {
        g_clear_error(&failure);
        if (put_back(conductor, batch, NULL, &failure))
            return PUT_BACK_RUN;
    }
    if (failure == NULL || met_another_write(conductor))
        return decide(conductor, batch, "t", error) ? PUT_BACK_NOTHING : PUT_BACK_FAILED;
    g_propagate_error(error, g_steal_pointer(&failure));
    return PUT_BACK_FAILED;
}

PutBack
ledger_put_back(Connection *conductor, guint run, const char *entries, GError **error)
{
    return put_back_somehow(conductor, BATCH(run), entries, error);
}

static char *
write_script(const GString *script, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *name = g_date_time_format(now, "%F-%H%M%S.%f.sql");
    g_autofree char *folder = g_build_filename(g_get_user_data_dir(), "isolate", "undone", NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) failure = NULL;

    g_mkdir_with_parents(folder, 0700);
    if (g_file_set_contents_full(path, script->str, (gssize) script->len,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
                                 &failure))
        return g_steal_pointer(&path);
    return status_fail_null(error, STATUS_NO_VERDICT,
                            "undone writes wait in the schema isolate_race, since they could not "
                            "be saved; set XDG_DATA_HOME and run --cleanup: %s",
                            failure->message);
}

/* Moves the doubted batches to a file.  Sets *path, unless they have no rows. */
static gboolean
save_doubted(Connection *conductor, char **path, GError **error)
{
    g_autoptr(Reply) reply = connection_call(conductor, scripts, 0, NULL, error);
    g_autoptr(GString) script = g_string_new(script_head);

    if (reply == NULL)
        return FALSE;
    ptr_array_foreach(const GPtrArray, row, reply_result(reply)->rows)
        g_string_append_printf(script, "\nBEGIN;\n%s\nCOMMIT;\n", (char *) row->pdata[0]);
    return (reply_result(reply)->rows->len == 0 || (*path = write_script(script, error)) != NULL) &&
           connection_execute(conductor, error, "DELETE FROM isolate_race.kept WHERE " IS_DOUBTED);
}

gboolean
ledger_settle(Connection *conductor, GPtrArray *notes, GError **error)
{
    g_autoptr(Reply) reply = connection_call(conductor, undecided, 0, NULL, error);
    g_autofree char *path = NULL;

    if (reply == NULL)
        return FALSE;
    ptr_array_foreach(const GPtrArray, row, reply_result(reply)->rows)
    {
        int batch = (int) g_ascii_strtoll(row->pdata[0], NULL, 10);
        const char *strangers = row->pdata[1];
        PutBack done =
            strangers ? put_back_somehow(conductor, batch, strangers, error) : PUT_BACK_NOTHING;

        if (done == PUT_BACK_FAILED || !decide(conductor, batch, "t", error))
            return FALSE;
        if (done != PUT_BACK_NOTHING)
            race_result_add(notes, done == PUT_BACK_RUN
                                       ? "a run's writes stay, since another session's rest on them"
                                       : "writes that may be another session's were kept");
    }
    if (!save_doubted(conductor, &path, error))
        return FALSE;
    if (path != NULL)
        race_result_add(notes,
                        "some undone writes were not proved to be the requests'; %s puts them back",
                        path);
    return connection_execute(conductor, error,
                              "DELETE FROM isolate_race.kept WHERE batch < 0;"
                              "DELETE FROM isolate_race.fates");
}

gboolean
ledger_keep_real(Connection *conductor, guint request, GError **error)
{
    return connection_execute(conductor, error,
                              "WITH records AS (DELETE FROM isolate_race.log RETURNING *)"
                              " INSERT INTO isolate_race.kept SELECT %u, false, * FROM records",
                              request);
}

GHashTable *
ledger_read_new_keys(Connection *conductor, guint request, GError **error)
{
    g_autofree char *number = g_strdup_printf("%u", request);
    g_autoptr(Reply) reply = connection_call(conductor, new_keys, 1, NAMES(number), error);

    if (reply == NULL)
        return NULL;

    GHashTable *keys =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_strfreev);

    ptr_array_foreach(const GPtrArray, row, reply_result(reply)->rows)
        g_hash_table_insert(keys, g_strdup(row->pdata[0]), g_strsplit(row->pdata[1], "\n", -1));
    return keys;
}

gboolean
ledger_undo_real(Connection *conductor, guint request, GError **error)
{
    return connection_execute(conductor, error,
                              "DELETE FROM isolate_race.kept WHERE batch = 0;"
                              "WITH records AS (UPDATE isolate_race.kept SET undone = true"
                              " WHERE batch >= %u AND NOT undone RETURNING *)" APPLY("-"),
                              request);
}

/* Each is put back by itself, so that one which is blocked takes no other with it. */
static gboolean
redo_each(Connection *conductor, char **path, GError **error)
{
    g_autoptr(Reply) reply = connection_query(
        conductor, error, "SELECT DISTINCT batch FROM isolate_race.kept WHERE undone ORDER BY 1");

    if (reply == NULL)
        return FALSE;
    ptr_array_foreach(const GPtrArray, row, reply_result(reply)->rows)
        if (put_back_somehow(conductor, (int) g_ascii_strtoll(row->pdata[0], NULL, 10), NULL,
                             error) == PUT_BACK_FAILED)
            return FALSE;
    return save_doubted(conductor, path, error);
}

/*
 * A row that a request makes if it is missing, and then remembers, is made again by one run.  That
 * looks like another session's write, and is put back in the place of the real request's.
 */
static gboolean
redo_in_place_of_runs(Connection *conductor)
{
    return connection_execute(conductor, NULL,
                              "INSERT INTO isolate_race.fates VALUES (%d, true);"
                              "WITH records AS (UPDATE isolate_race.kept SET batch = %d"
                              " WHERE batch = 0 AND (client, shape) IN (SELECT client, shape FROM "
                              "isolate_race.kept WHERE undone) RETURNING *)" APPLY("-") ";" REDO,
                              DISPLACED, DISPLACED);
}

/* Sets *given_up if it failed, and yet nothing is left to redo. */
static gboolean
redo(Connection *conductor, GPtrArray *notes, gboolean *given_up, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *path = NULL;

    if (connection_execute(conductor, &failure, REDO))
        return TRUE;

    gboolean is_blocked = met_another_write(conductor);

    if (is_blocked && redo_in_place_of_runs(conductor))
    {
        if (!save_doubted(conductor, &path, error))
            return FALSE;
        if (path != NULL)
            race_result_add(notes, "kept writes gave way to a real request's, and are saved in %s",
                            path);
        return TRUE;
    }
    if (is_blocked && !redo_each(conductor, &path, error))
        return FALSE;
    *given_up = path != NULL;
    return status_fail(
        error, STATUS_NO_VERDICT, "the rows of a real request could not be put back%s%s: %s",
        path != NULL ? ", and are saved in " : "", path != NULL ? path : "", failure->message);
}

gboolean
ledger_redo_real(Connection *conductor, GPtrArray *notes, GError **error)
{
    gboolean given_up;

    return redo(conductor, notes, &given_up, error);
}

/* Keeps the first failure after which one can go on. */
static gboolean
carry_on(gboolean given_up, GError *failure, GError **first, GError **error)
{
    if (failure != NULL)
        g_propagate_error(!given_up ? error : *first == NULL ? first : NULL, failure);
    return failure == NULL || given_up;
}

/* The lock waits for an undo that a dead client had sent. */
gboolean
ledger_finish(Connection *connection, GPtrArray *notes, GError **error)
{
    g_autoptr(GError) first = NULL;
    GError *failures[2] = {NULL};
    gboolean given_up[2] = {FALSE};

    if (!connection_execute(connection, error, "SELECT isolate_race.stop()") ||
        !connection_execute(connection, error, "BEGIN; LOCK isolate_race.kept; COMMIT") ||
        !connection_execute(connection, error, SPARE(IS_STRANGERS)))
        return FALSE;
    undo(connection, LAST_RUN, 0, &given_up[0], &failures[0]);
    if (!carry_on(given_up[0], failures[0], &first, error) ||
        !ledger_settle(connection, notes, error))
        return FALSE;
    redo(connection, notes, &given_up[1], &failures[1]);
    if (!carry_on(given_up[1], failures[1], &first, error) ||
        !connection_execute(connection, error, "SELECT isolate_race.sequences('restore')") ||
        !connection_execute(connection, error,
                            "SET LOCAL synchronous_commit = local;"
                            "SELECT isolate_race.end(); DROP SCHEMA isolate_race CASCADE"))
        return FALSE;
    if (first == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&first));
    return FALSE;
}

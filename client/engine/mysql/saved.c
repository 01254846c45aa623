/*
 * A table is put back by TRUNCATE, and its rows from a temporary copy.  DELETE would not do:
 * the records that it leaves split the gaps, and so change who waits.  For the same reason a
 * set-up that leaves such records of its own is simply run again, as is one with triggers.
 */
#include "engine/mysql/saved.h"

#include "common/protocol.h"
#include "containers.h"
#include "sql/statement.h"
#include "sql/token.h"

#define MOST_ROWS 10000

#define TABLES_SQL                                                                                 \
    "SELECT table_name, table_type, auto_increment FROM information_schema.tables"                 \
    " WHERE table_schema = DATABASE()"

#define CODE_SQL                                                                                   \
    "SELECT event_object_table, action_statement FROM information_schema.triggers"                 \
    " WHERE trigger_schema = DATABASE();"                                                          \
    "SELECT routine_name, routine_definition FROM information_schema.routines"                     \
    " WHERE routine_schema = DATABASE()"

#define KEYS_SQL                                                                                   \
    "SELECT table_name, referenced_table_name FROM information_schema.referential_constraints"     \
    " WHERE constraint_schema = DATABASE()"

#define COLUMNS_SQL                                                                                \
    "SELECT column_name, extra LIKE '%%auto_increment%%' FROM information_schema.columns"          \
    " WHERE table_schema = DATABASE() AND CAST(table_name AS BINARY) = %s"                         \
    " AND COALESCE(generation_expression, '') = '' ORDER BY ordinal_position"

typedef struct SavedTable
{
    char *name;
    SavedSet reach;
    char *read_sql;
    char *rewind_sql;
    GHashTable *rows; /* from a row, as in an Iteration's changes, to how many there are */
} SavedTable;

struct Saved
{
    Connection *connection; /* the owner's, which holds the copies */
    GPtrArray *tables;      /* SavedTable; views too */
    GHashTable *triggers;   /* from a table's name in lower case to a count of statements */
    GHashTable *routines;   /* likewise */
    gboolean can_rewind;
};

static SavedSet
bit_of(guint index)
{
    return (SavedSet) 1 << MIN(index, 63);
}

static void
table_free(gpointer data)
{
    SavedTable *table = data;

    g_free(table->name);
    g_free(table->read_sql);
    g_free(table->rewind_sql);
    g_clear_pointer(&table->rows, g_hash_table_unref);
    g_free(table);
}

void
saved_free(Saved *saved)
{
    my_connection_free(saved->connection);
    g_ptr_array_unref(saved->tables);
    g_hash_table_unref(saved->triggers);
    g_hash_table_unref(saved->routines);
    g_free(saved);
}

gboolean
saved_can_rewind(const Saved *saved)
{
    return saved->can_rewind;
}

gboolean
saved_has_code(const Saved *saved)
{
    return g_hash_table_size(saved->triggers) + g_hash_table_size(saved->routines) > 0;
}

static int
count_of(GHashTable *counts, const char *key)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(counts, key));
}

guint
saved_statements_behind(const Saved *saved, const char *name, gboolean triggers)
{
    g_autofree char *lower = g_utf8_strdown(name, -1);

    return count_of(triggers ? saved->triggers : saved->routines, lower);
}

SavedSet
saved_tables_named(const Saved *saved, const char *name)
{
    SavedSet tables = 0;

    ptr_array_foreach(const SavedTable, table, saved->tables)
        tables |= g_ascii_strcasecmp(table->name, name) == 0 ? table->reach : 0;
    return tables;
}

static gboolean
only_adds_rows(const char *set_up)
{
    g_autoptr(GPtrArray) statements = statement_split(set_up);

    ptr_array_foreach(const char, statement, statements)
    {
        Token verb = token_next(statement);

        if (token_is(verb, "insert")
                ? token_has_name(statement, "duplicate") || token_has_name(statement, "ignore")
                : !token_is(verb, "create") && !token_is(verb, "drop") &&
                      !token_is(verb, "alter") && !token_is(verb, "set") &&
                      !(statement_kind(statement) & (STATEMENT_BEGIN | STATEMENT_COMMIT)))
            return FALSE;
    }
    return TRUE;
}

static void
append_cell(GString *row, const char *cell)
{
    g_string_append(row, cell != NULL ? "\t" : "\t\\N");
    for (; cell != NULL && *cell != '\0'; cell++)
        if (*cell == '\t' || *cell == '\r' || *cell == '\\')
            g_string_append(row, *cell == '\t' ? "\\t" : *cell == '\r' ? "\\r" : "\\\\");
        else
            g_string_append_c(row, *cell);
}

static GHashTable *
count_rows(const Result *result, guint index)
{
    GHashTable *rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < result->rows->len; i++)
    {
        GString *row = g_string_new(NULL);

        g_string_printf(row, "%c%u", PLACE_COLUMN, index);
        for (guint column = 0; column < result->columns->len; column++)
            append_cell(row, result_value(result, i, column));

        int count = count_of(rows, row->str) + 1;

        g_hash_table_insert(rows, g_string_free(row, FALSE), GINT_TO_POINTER(count));
    }
    return rows;
}

/* TRUNCATE forgets the counter, which may have been ahead of the rows. */
static gboolean
keep_counter(Saved *saved, SavedTable *table, const char *column, const char *counter,
             GError **error)
{
    g_autofree char *name = my_quote_name(table->name);
    g_autofree char *quoted = my_quote_name(column);
    g_autoptr(Reply) reply =
        connection_query(saved->connection, error, "SELECT COALESCE(MAX(%s), 0) + 1 < %s FROM %s",
                         quoted, counter, name);

    if (reply != NULL && *result_value(reply_result(reply), 0, 0) == '1')
    {
        g_autofree char *rest = table->rewind_sql;

        table->rewind_sql =
            g_strdup_printf("%s; ALTER TABLE %s AUTO_INCREMENT = %s", rest, name, counter);
    }
    return reply != NULL;
}

static gboolean
copy_table(Saved *saved, guint index, const char *counter, GError **error)
{
    SavedTable *table = saved->tables->pdata[index];
    g_autofree char *name = my_quote_name(table->name);
    g_autofree char *literal = my_quote(saved->connection, table->name);
    g_autoptr(Reply) columns = connection_query(saved->connection, error, COLUMNS_SQL, literal);
    g_autoptr(GString) list = g_string_new(NULL);
    const char *counted = NULL;

    for (guint i = 0; columns != NULL && i < reply_result(columns)->rows->len; i++)
    {
        g_autofree char *column = my_quote_name(result_value(reply_result(columns), i, 0));

        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", column);
        if (*result_value(reply_result(columns), i, 1) == '1')
            counted = result_value(reply_result(columns), i, 0);
    }
    table->read_sql = g_strdup_printf("SELECT %s FROM %s USE INDEX ()", list->str, name);

    g_autoptr(Reply) rows =
        columns != NULL
            ? connection_query(saved->connection, error,
                               "CREATE TEMPORARY TABLE `isolate copy %u` %s LIMIT %d; %s LIMIT %d",
                               index, table->read_sql, MOST_ROWS, table->read_sql, MOST_ROWS + 1)
            : NULL;

    if (rows == NULL)
        return FALSE;
    table->rows = count_rows(reply_result(rows), index);
    saved->can_rewind = reply_result(rows)->row_count <= MOST_ROWS;
    table->rewind_sql =
        reply_result(rows)->row_count == 0
            ? g_strdup_printf("TRUNCATE %s", name)
            : g_strdup_printf("TRUNCATE %s; INSERT INTO %s (%s) SELECT * FROM `isolate copy %u`",
                              name, name, list->str, index);
    return counted == NULL || counter == NULL ||
           keep_counter(saved, table, counted, counter, error);
}

/* A write reaches along foreign keys both ways, and a view may hide any table. */
static void
join_tables(Saved *saved, const Result *keys)
{
    for (guint i = 0; i < keys->rows->len; i++)
    {
        SavedSet joined = saved_tables_named(saved, result_value(keys, i, 0)) |
                          saved_tables_named(saved, result_value(keys, i, 1));

        ptr_array_foreach(SavedTable, table, saved->tables)
            table->reach |= table->reach & joined ? joined : 0;
    }
}

/* A CALL may hide any number, and so may a body that the server does not show. */
static void
count_statements(GHashTable *counts, const Result *bodies, gboolean triggers)
{
    for (guint i = 0; i < bodies->rows->len; i++)
    {
        char *name = g_utf8_strdown(result_value(bodies, i, 0), -1);
        const char *body = result_value(bodies, i, 1);
        int count = count_of(counts, name);

        token_foreach(token, body != NULL ? body : "call")
            if (token_is(token, "call") || (triggers && token_is(token, "select")))
                count += 2;
            else if (!triggers)
                count += token_is(token, "select") || token_is(token, "insert") ||
                         token_is(token, "replace") || token_is(token, "update") ||
                         token_is(token, "delete");
        g_hash_table_insert(counts, name, GINT_TO_POINTER(count));
    }
}

static gboolean
read_schema(Saved *saved, const MyScratch *scratch, GError **error)
{
    g_autoptr(Reply) reply =
        connection_query(saved->connection, error,
                         "SET foreign_key_checks = 0, autocommit = 1, sql_mode = "
                         "'NO_AUTO_VALUE_ON_ZERO'%s;" TABLES_SQL ";" CODE_SQL ";" KEYS_SQL,
                         scratch->is_mariadb ? "" : ", information_schema_stats_expiry = 0");

    if (reply == NULL)
        return FALSE;

    const Result *tables = reply->results->pdata[1];

    count_statements(saved->triggers, reply->results->pdata[2], TRUE);
    count_statements(saved->routines, reply->results->pdata[3], FALSE);
    saved->can_rewind &= !saved_has_code(saved);
    for (guint i = 0; i < tables->rows->len; i++)
    {
        gboolean is_view = g_str_equal(result_value(tables, i, 1), "VIEW");
        SavedTable table = {g_strdup(result_value(tables, i, 0)),
                            .reach = is_view ? ALL_TABLES : bit_of(i)};

        g_ptr_array_add(saved->tables, g_memdup2(&table, sizeof(table)));
        saved->can_rewind &= is_view || g_str_equal(result_value(tables, i, 1), "BASE TABLE");
        if (saved->can_rewind && !is_view &&
            !copy_table(saved, i, result_value(tables, i, 2), error))
            return FALSE;
    }
    join_tables(saved, reply->results->pdata[4]);
    return TRUE;
}

Saved *
saved_new(MyScratch *scratch, const char *set_up, GError **error)
{
    Saved *saved = g_new(Saved, 1);

    *saved = (Saved){
        my_scratch_connect(scratch, MY_OWNER, error), g_ptr_array_new_with_free_func(table_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), only_adds_rows(set_up)};
    if (saved->connection != NULL && read_schema(saved, scratch, error))
        return saved;
    saved_free(saved);
    return NULL;
}

static void
append_surplus(GString *changes, char sign, GHashTable *rows, GHashTable *others)
{
    GHashTableIter each;
    gpointer row;
    gpointer count;

    g_hash_table_iter_init(&each, rows);
    while (g_hash_table_iter_next(&each, &row, &count))
        for (int i = count_of(others, row); i < GPOINTER_TO_INT(count); i++)
            g_string_append_printf(changes, "%c%s\r", sign, (char *) row);
}

gboolean
saved_rewind(Saved *saved, SavedSet written, GString *changes, GError **error)
{
    ptr_array_foreach(const SavedTable, table, saved->tables)
    {
        if (table->rows == NULL || !(written & bit_of(table_index)))
            continue;

        g_autoptr(Reply) reply = connection_query(saved->connection, error, "%s; %s",
                                                  table->read_sql, table->rewind_sql);

        if (reply == NULL)
            return FALSE;

        g_autoptr(GHashTable) rows = count_rows(reply->results->pdata[0], table_index);

        append_surplus(changes, '-', table->rows, rows);
        append_surplus(changes, '+', rows, table->rows);
    }
    return TRUE;
}

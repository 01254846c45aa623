#include "report/html_trace.h"

#include <string.h>

#include "report/json.h"
#include "run/inspection.h"

/* A snapshot holds every commit before some moment, and "sees" names the last writers of those. */
static void
add_horizons(json_t *objects, const Recording *recording)
{
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);

    ptr_array_foreach(const Transaction, transaction, recording->transactions)
        g_hash_table_insert(positions, transaction->name,
                            GINT_TO_POINTER(transaction->commit_position));
    ptr_array_foreach(const Statement, statement, recording->statements)
    {
        const GPtrArray *sees = statement->sees;
        int horizon = 0;

        for (guint j = 0; j < sees->len; j++)
            horizon = MAX(horizon, GPOINTER_TO_INT(g_hash_table_lookup(positions, sees->pdata[j])));
        json_object_set_new(json_array_get(objects, statement_index), "horizon",
                            json_integer(horizon));
    }
}

/* A new string that is equal for rows that have the same values in these columns. */
static char *
row_signature(const GPtrArray *columns, const GPtrArray *names, const GPtrArray *values)
{
    GString *signature = g_string_new(NULL);

    for (guint i = 0; i < columns->len; i++)
    {
        guint place;

        if (g_ptr_array_find_with_equal_func((GPtrArray *) names, columns->pdata[i], g_str_equal,
                                             &place) &&
            place < values->len && values->pdata[place] != NULL)
            g_string_append_printf(signature, "%zu:%s", strlen(values->pdata[place]),
                                   (char *) values->pdata[place]);
        g_string_append_c(signature, ';');
    }
    return g_string_free(signature, FALSE);
}

/* The version that each written row of the table was left with, unless it was deleted. */
static GPtrArray *
final_versions(const Recording *recording, const char *table)
{
    GPtrArray *finals = g_ptr_array_new();
    int done = NONE;

    for (guint i = recording->versions->len; i-- > 0;)
    {
        const Version *version = recording->versions->pdata[i];

        if (version->row == done || !g_str_equal(version->state, "committed") ||
            !g_str_equal(version->table, table))
            continue;
        done = version->row;
        if (version->values->len > 0)
            g_ptr_array_add(finals, (gpointer) version);
    }
    return finals;
}

/* The table's columns that all these versions have; DDL may have added others since. */
static GPtrArray *
shared_columns(const GPtrArray *columns, const GPtrArray *versions)
{
    GPtrArray *shared = g_ptr_array_new();

    for (guint i = 0; i < columns->len; i++)
    {
        gboolean everywhere = TRUE;

        for (guint j = 0; everywhere && j < versions->len; j++)
            everywhere = g_ptr_array_find_with_equal_func(((Version *) versions->pdata[j])->columns,
                                                          columns->pdata[i], g_str_equal, NULL);
        if (everywhere)
            g_ptr_array_add(shared, columns->pdata[i]);
    }
    return shared;
}

/* Whether the row is the one that a key such as "a=1, b=x" names. */
static gboolean
has_key(const GPtrArray *columns, const GPtrArray *row, const char *key)
{
    ptr_array_foreach(const char, name, columns)
    {
        const char *value = row->pdata[name_index] != NULL ? row->pdata[name_index] : "null";

        if (!g_str_has_prefix(key, name) || key[strlen(name)] != '=' ||
            !g_str_has_prefix(key + strlen(name) + 1, value))
            continue;

        const char *rest = key + strlen(name) + 1 + strlen(value);

        return *rest == '\0' || (g_str_has_prefix(rest, ", ") && has_key(columns, row, rest + 2));
    }
    return FALSE;
}

/* A new set of the keys of the table's rows that were locked and never written. */
static GHashTable *
locked_keys(const Inspection *inspection, const char *table)
{
    GHashTable *keys = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; inspection != NULL && i < inspection->locks->len; i++)
    {
        const Lock *lock = inspection->locks->pdata[i];

        if (lock->key != NULL && lock->row <= 0 && g_strcmp0(lock->table, table) == 0)
            g_hash_table_add(keys, lock->key);
    }
    return keys;
}

static const char *
take_key(GHashTable *keys, const GPtrArray *columns, const GPtrArray *row)
{
    GHashTableIter iterator;
    gpointer key;

    for (g_hash_table_iter_init(&iterator, keys); g_hash_table_iter_next(&iterator, &key, NULL);)
        if (has_key(columns, row, key))
        {
            g_hash_table_iter_remove(&iterator);
            return key;
        }
    return NULL;
}

static int
count_signature(GHashTable *counts, char *signature, int change)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, signature)) + change;

    g_hash_table_insert(counts, signature, GINT_TO_POINTER(count));
    return count;
}

/* The rows that no step wrote are the final rows, less those that versions account for. */
static json_t *
table_object(const Trace *trace, const Table *table, const json_t *final_rows)
{
    const Result *contents = table->contents;
    g_autoptr(GPtrArray) finals = final_versions(trace->recording, table->name);
    g_autoptr(GPtrArray) compared = shared_columns(contents->columns, finals);
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) keys = locked_keys(trace->inspection, table->name);
    json_t *rows = json_array();

    ptr_array_foreach(const Version, version, finals)
        count_signature(written, row_signature(compared, version->columns, version->values), 1);
    ptr_array_foreach(const GPtrArray, row, contents->rows)
        if (count_signature(written, row_signature(compared, contents->columns, row), -1) < 0)
            json_array_append_new(rows, json_pack("{s:O, s:s?}", "values",
                                                  json_array_get(final_rows, row_index), "key",
                                                  take_key(keys, contents->columns, row)));
    return json_pack("{s:s, s:o, s:o, s:I}", "name", table->name, "columns",
                     json_report_texts(contents->columns), "unwritten", rows, "unwritten_count",
                     (json_int_t) MAX(contents->row_count, finals->len) - finals->len);
}

json_t *
html_trace(const Trace *trace)
{
    json_t *object = json_report_trace(trace);
    json_t *sheets = json_array();

    json_object_set_new(object, "description", json_pack("s?", trace->scenario->description));
    add_horizons(json_object_get(object, "statements"), trace->recording);
    ptr_array_foreach(const Table, table, trace->tables)
    {
        const json_t *rows = json_object_get(json_object_get(object, "tables"), table->name);

        json_array_append_new(sheets, table_object(trace, table, rows));
    }
    json_object_set_new(object, "sheets", sheets);
    return object;
}

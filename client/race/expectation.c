/*
 * An export has the values that one racy run sent, so a replay cannot repeat a serial order's
 * ids, times or tokens.  What is left to expect is the number of rows in each table, and those
 * new values of old rows on which both runs of the order agreed.
 */
#include "race/expectation.h"

#include "engine/postgres/connection.h"
#include "race/stamps.h"
#include "replay/new_values.h"
#include "sql/token.h"

static const char *
note_new_value(const NewValue *value G_GNUC_UNUSED, gpointer found)
{
    *(gboolean *) found = TRUE;
    return NULL;
}

static gboolean
is_repeated(const WrittenRow *row, guint column, const Play *other)
{
    const char *value = row->values->pdata[column];
    gboolean is_new = FALSE;

    g_free(new_values_replace(value, NEW_TIME | NEW_UUID, note_new_value, &is_new));
    ptr_array_foreach(const WrittenRow, again, other->rows)
        if (again->added && g_str_equal(again->table, row->table) &&
            g_string_equal(again->key, row->key))
            return !is_new && g_strcmp0(again->values->pdata[column], value) == 0;
    return FALSE;
}

static gboolean
is_in_key(const WrittenRow *row, const char *column, const char *value)
{
    g_autofree char *key = g_strconcat(", ", row->key->str, ", ", NULL);
    g_autofree char *part = g_strconcat(", ", column, "=", value, ", ", NULL);

    return value != NULL && strstr(key, part) != NULL;
}

static void
append_quoted(GString *sql, const char *text, char quote)
{
    g_string_append_c(sql, quote);
    for (; *text != '\0'; text++)
    {
        if (*text == quote)
            g_string_append_c(sql, quote);
        g_string_append_c(sql, *text);
    }
    g_string_append_c(sql, quote);
}

/* concat() gives any type's text, and not every type has an equality. */
static json_t *
spell_row(const WrittenRow *before, const WrittenRow *after, const Play *other)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    ptr_array_foreach(const char, value, after->values)
    {
        const char *column = after->columns->pdata[value_index];

        if (!is_in_key(after, column, value) &&
            (g_strcmp0(value, before->values->pdata[value_index]) == 0 ||
             !is_repeated(after, value_index, other)))
            continue;
        g_string_append(sql, sql->len > 0 ? " AND " : "");
        g_string_append(sql, value != NULL ? "concat(" : "");
        append_quoted(sql, column, '"');
        g_string_append(sql, value != NULL ? ") = " : " IS NULL");
        if (value != NULL)
            append_quoted(sql, value, '\'');
    }
    return json_sprintf("EXISTS (SELECT FROM %s WHERE %s)", after->table, sql->str);
}

json_t *
expectation_new(const Baseline *serial)
{
    g_autoptr(GHashTable) versions = rows_pair_versions(serial->rehearsal);
    json_t *growth = json_object();
    json_t *rows = json_array();

    ptr_array_foreach(const WrittenRow, row, serial->rehearsal->rows)
    {
        const WrittenRow *before = row->added ? g_hash_table_lookup(versions, row) : NULL;

        json_object_set_new(
            growth, row->table,
            json_integer(member_number(growth, row->table) + (row->added ? 1 : -1)));
        if (before != NULL)
            json_array_append_new(rows, spell_row(before, row, serial->play));
    }
    return json_pack("{s:o, s:o}", "growth", growth, "rows", rows);
}

static char *
spell_order(const json_t *expectation, json_t *tables, Connection *observer)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    const char *table;
    size_t index;
    json_t *each;

    json_object_foreach(tables, table, each)
    {
        g_autofree char *query =
            g_strdup_printf("SELECT count(*) FROM ONLY %s%s",
                            *token_next(table).end == '.' ? "" : "public.", table);
        g_autoptr(Reply) reply = connection_call(observer, query, 0, NULL, NULL);

        if (reply == NULL)
            return NULL;
        g_string_append_printf(
            sql, "%s(%s) = %" G_GINT64_FORMAT, sql->len > 0 ? "\nAND " : "", query,
            g_ascii_strtoll(result_value(reply_result(reply), 0, 0), NULL, 10) +
                (gint64) member_number(json_object_get(expectation, "growth"), table));
    }
    json_array_foreach(json_object_get(expectation, "rows"), index, each)
    {
        g_string_append_printf(sql, "\nAND %s", json_string_value(each));
    }
    return sql->len > 0 ? g_strdup(sql->str) : NULL;
}

json_t *
expectations_spell(const Race *race, Connection *observer)
{
    g_autoptr(json_t) tables = json_object();

    for (guint first = 0; first < RACE_SIDES; first++)
        json_object_update(tables, json_object_get(race->expectations[first], "growth"));
    ptr_array_foreach(const RaceChange, change, race->run->changes)
        json_object_set_new(tables, change->table, json_null());

    g_autofree char *one = spell_order(race->expectations[0], tables, observer);
    g_autofree char *other = spell_order(race->expectations[1], tables, observer);

    return one != NULL && other != NULL
               ? json_pack("[s, s*]", one, g_str_equal(one, other) ? NULL : other)
               : NULL;
}

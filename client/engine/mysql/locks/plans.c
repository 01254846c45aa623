#include "engine/mysql/locks/plans.h"

#include <string.h>

#include "containers.h"
#include "sql/token.h"

static const char *const accesses[][2] = {{"const", "one row, by"},
                                          {"eq_ref", "one row for each, by"},
                                          {"ref", "the rows with one value, by"},
                                          {"range", "a range of"},
                                          {"index", "all of"}};

/* Moves past a locking clause, if one starts here. */
static Token
skip_locking_clause(Token token)
{
    gboolean is_clause = token_starts(token, "for update") || token_starts(token, "for share") ||
                         token_starts(token, "lock in share mode");

    while (is_clause && token.start != token.end && !token_is(token, ")") && !token_is(token, ";"))
        token = token_next(token.end);
    return token;
}

/*
 * EXPLAIN reads a row that a unique key singles out, and locks it as the statement would.  A
 * query can do without its locking clause, and a write to one table alone reads nothing early.
 * Returns NULL if there is nothing to explain, or if another session would see other values.
 */
static char *
make_harmless(const char *sql, gboolean *may_lock)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Token first = token_next(sql);
    gboolean changes = token_is(first, "update") || token_is(first, "delete");
    gboolean in_tables = changes;
    gboolean has_tables = changes;
    const char *copied = sql;

    for (Token token = token_next(first.end); token.start != token.end;
         token = token_next(token.end))
    {
        Token end = skip_locking_clause(token);

        g_string_append_len(text, copied, token.start - copied);
        copied = end.start;
        token = end;
        if (*token.start == '@')
            return NULL;
        in_tables &= !token_is(token, "set") && !token_is(token, "where");
        has_tables |= token_is(token, "from");
        *may_lock |=
            (changes && token_is(token, "select")) ||
            (token_is(first, "with") && (token_is(token, "update") || token_is(token, "delete"))) ||
            (in_tables && (token_is(token, ",") || token_is(token, "join") ||
                           token_is(token, "straight_join") || token_is(token, "using")));
    }
    return has_tables ? g_strconcat(text->str, copied, NULL) : NULL;
}

static const char *
cell(const Result *result, guint row, const char *name)
{
    guint column;

    return g_ptr_array_find_with_equal_func(result->columns, name, g_str_equal, &column)
               ? result_value(result, row, column)
               : NULL;
}

/* Its estimates are left out, as they vary from run to run. */
static void
append_line(GString *text, const Result *result, guint row)
{
    const char *table = cell(result, row, "table");
    const char *type = cell(result, row, "type");
    const char *key = cell(result, row, "key");
    const char *extra = cell(result, row, "Extra");
    const char *words = "by";

    if (g_strcmp0(cell(result, row, "select_type"), "INSERT") == 0)
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(accesses); i++)
        if (g_strcmp0(type, accesses[i][0]) == 0)
            words = accesses[i][1];
    g_string_append(text, text->len > 0 ? "\n" : "");
    if (table != NULL && key != NULL)
        g_string_append_printf(text, "%s: %s index %s", table, words, key);
    else if (table != NULL)
        g_string_append_printf(text, "%s: every row", table);
    if (table != NULL && type != NULL)
        g_string_append_printf(text, " (%s)", type);
    if (cell(result, row, "partitions") != NULL)
        g_string_append_printf(text, ", in %s", cell(result, row, "partitions"));
    if (extra != NULL && strstr(extra, " const table") != NULL)
        extra = "a lookup by a unique key, which finds no row that matches";
    if (extra != NULL && *extra != '\0')
        g_string_append_printf(text, "%s%s", table != NULL ? "; " : "", extra);
}

char *
plan_explain(Connection *reader, const char *sql, gboolean is_mariadb, gboolean tables_are_free)
{
    gboolean may_lock = FALSE;
    g_autofree char *harmless = make_harmless(sql, &may_lock);

    if (harmless == NULL || (may_lock && !tables_are_free))
        return NULL;

    /* A function in a condition may be run, and may write. */
    g_autoptr(Reply) reply =
        connection_query(reader, NULL, "BEGIN; EXPLAIN %s %s",
                         is_mariadb ? "PARTITIONS" : "FORMAT=TRADITIONAL", harmless);
    GString *text = g_string_new(NULL);

    connection_execute(reader, NULL, "ROLLBACK");
    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
        append_line(text, reply_result(reply), i);
    return g_string_free(text, text->len == 0);
}

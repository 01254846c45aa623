/* Asks the server's own parser about a statement's structure.  See extension/api/parse.c. */
#include "engine/postgres/scratch.h"

/* Empty if the server cannot parse it, so that no order is counted on. */
static const char *
orders_of(Connection *observer, GHashTable *known, const char *sql)
{
    if (!g_hash_table_contains(known, sql))
    {
        g_autoptr(Reply) reply =
            connection_call(observer, "SELECT isolate.parse_order($1)", 1, &sql, NULL);

        g_hash_table_insert(known, g_strdup(sql),
                            g_strdup(reply != NULL ? result_value(reply_result(reply), 0, 0) : ""));
    }
    return g_hash_table_lookup(known, sql);
}

/* In ORDER BY, a bare name means a column of the result if there is one of that name. */
static gboolean
shows_keys(const Result *result, char *keys)
{
    for (const char *key; *keys != '\0' && (key = strsep(&keys, "\t")) != NULL;)
    {
        guint column = *key == '#' ? g_ascii_strtoull(key + 1, NULL, 10) - 1 : G_MAXUINT;

        if (*key == '=')
            g_ptr_array_find_with_equal_func(result->columns, key + 1, g_str_equal, &column);
        if (column >= result->columns->len)
            return FALSE;
    }
    return TRUE;
}

void
parse_mark_ordered(Scratch *scratch, const char *sql, Reply *reply)
{
    GHashTable *known = ((PgScratch *) scratch)->orders;

    for (guint i = 0; !scratch->options.bare && i < reply->results->len; i++)
    {
        Result *result = reply->results->pdata[i];
        g_auto(GStrv) lines = result->row_count > 1
                                  ? g_strsplit(orders_of(scratch->observer, known, sql), "\n", 0)
                                  : NULL;

        if (lines == NULL || i >= g_strv_length(lines))
            continue;
        result->ordered = *lines[i] != '\0' && *lines[i] != '?';
        result->order_tells = !shows_keys(result, lines[i]);
    }
}

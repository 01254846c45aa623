/*
 * What a serial replay asks of MySQL.  A table's AUTO_INCREMENT counter stands for a sequence,
 * and goes by the table's name.
 */
#include "engine/mysql/scratch.h"

/* MySQL would otherwise answer from what it read up to a day ago. */
#define COUNTERS_SQL                                                                               \
    "%sSELECT table_name, auto_increment FROM information_schema.tables"                           \
    " WHERE table_schema = '%s' AND auto_increment IS NOT NULL"

#define RANGE_SQL                                                                                  \
    "SELECT CASE data_type WHEN 'tinyint' THEN 127 WHEN 'smallint' THEN 32767"                     \
    " WHEN 'mediumint' THEN 8388607 ELSE 2147483647 END FROM information_schema.columns"           \
    " WHERE table_schema = '%s' AND table_name = %s AND extra LIKE '%%auto_increment%%'"

static GHashTable *
read_sequences(Scratch *base)
{
    const MyScratch *scratch = MY_SCRATCH(base);
    g_autoptr(Reply) reply = connection_query(
        base->observer, NULL, COUNTERS_SQL,
        scratch->is_mariadb ? "" : "SET information_schema_stats_expiry = 0;", scratch->database);

    if (reply == NULL)
        return NULL;

    const Result *result = reply_result(reply);
    GHashTable *sequences = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (guint i = 0; i < result->rows->len; i++)
    {
        gint64 next = g_ascii_strtoll(result_value(result, i, 1), NULL, 10);

        g_hash_table_insert(sequences, g_strdup(result_value(result, i, 0)),
                            g_memdup2(&next, sizeof(next)));
    }
    return sequences;
}

static gboolean
move_sequence(Scratch *base, const char *name, guint slot)
{
    const char *database = MY_SCRATCH(base)->database;
    g_autofree char *literal = my_quote(base->observer, name);
    g_autofree char *table = my_quote_name(name);
    g_autoptr(Reply) range = connection_query(base->observer, NULL, RANGE_SQL, database, literal);

    if (range == NULL || reply_result(range)->rows->len == 0)
        return FALSE;

    double most = g_ascii_strtod(result_value(reply_result(range), 0, 0), NULL);

    return connection_execute(base->observer, NULL, "ALTER TABLE %s.%s AUTO_INCREMENT = %u",
                              database, table, (guint) (most * (0.7123 + slot % 250 * 0.001)));
}

static char *
failing_sql(const char *before, const char *sqlstate)
{
    return g_strdup_printf("%s SIGNAL SQLSTATE '%s'", before, sqlstate);
}

const ReplayOps mysql_replay = {read_sequences, move_sequence, failing_sql};

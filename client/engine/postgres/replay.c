/*
 * What a serial replay asks of PostgreSQL.
 */
#include "engine/postgres/scratch.h"

#define SEQUENCE_NAME "pg_catalog.format('%I.%I', schemaname, sequencename)"

#define READ_SQL                                                                                   \
    "SELECT " SEQUENCE_NAME ", coalesce(last_value::numeric + increment_by, start_value)"          \
    " FROM pg_catalog.pg_sequences WHERE increment_by > 0"                                         \
    " AND NOT pg_catalog.starts_with(schemaname, 'pg_temp')"

/* The values stay within an integer, which is where a bigint id is often copied. */
#define MOVE_SQL                                                                                   \
    "SELECT pg_catalog.setval($1::text::regclass, greatest(last_value, start_value,"               \
    "  (least(max_value, 2147483647) * (0.7123 + $2::int % 250 * 0.001))::bigint))"                \
    " FROM pg_catalog.pg_sequences WHERE " SEQUENCE_NAME " = $1"

static GHashTable *
read_sequences(Scratch *scratch)
{
    g_autoptr(Reply) reply = connection_query(scratch->observer, NULL, "%s", READ_SQL);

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
move_sequence(Scratch *scratch, const char *name, guint slot)
{
    g_autofree char *number = g_strdup_printf("%u", slot);
    g_autoptr(Reply) reply =
        connection_call(scratch->observer, MOVE_SQL, 2, (const char *[]){name, number}, NULL);

    return reply != NULL;
}

static char *
failing_sql(const char *before, const char *sqlstate)
{
    return g_strdup_printf("%s DO $$BEGIN RAISE SQLSTATE '%s'; END$$", before, sqlstate);
}

const ReplayOps postgres_replay = {read_sequences, move_sequence, failing_sql};

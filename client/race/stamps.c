/*
 * Applications stamp a token or a session with the time of its last use: in whole seconds, or
 * only once a minute.  Whether that changes the row depends on the clock and not on the order,
 * so it is no part of an outcome.  A null that becomes a time is, and so is a time that is not now.
 */
#include "race/stamps.h"

#define SLACK (2 * G_TIME_SPAN_SECOND)

static gboolean
is_during(gint64 moment, const Play *play)
{
    moment -= g_get_real_time() - g_get_monotonic_time();
    return moment >= play->began - SLACK && moment <= play->ended + SLACK;
}

/* A count of seconds, or of finer units, since 1970; or a timestamp, in UTC or this time zone. */
static gboolean
is_now(const char *value, const Play *play)
{
    char *end;
    double number = g_ascii_strtod(value, &end);
    gboolean found = FALSE;

    for (gint64 unit = G_GINT64_CONSTANT(1000000000); *end == '\0' && unit > 0; unit /= 1000)
        found |= ABS(number * (double) unit) < (double) G_MAXINT64 &&
                 is_during((gint64) (number * (double) unit) / 1000, play);
    for (guint local = 0; *end != '\0' && local < 2; local++)
    {
        g_autoptr(GTimeZone) zone = local ? g_time_zone_new_local() : g_time_zone_new_utc();
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(value, zone);

        found |= time != NULL && is_during(g_date_time_to_unix(time) * G_USEC_PER_SEC, play);
    }
    return found;
}

static gboolean
is_only_stamped(const WrittenRow *before, const WrittenRow *after, const Play *play)
{
    ptr_array_foreach(const char, value, after->values)
    {
        const char *old = before->values->pdata[value_index];

        if (g_strcmp0(old, value) != 0 && (old == NULL || value == NULL || !is_now(value, play)))
            return FALSE;
    }
    return TRUE;
}

static char *
identity_of(const WrittenRow *row)
{
    return g_strconcat(row->table, "\n", row->key->str, NULL);
}

GHashTable *
rows_pair_versions(const Play *play)
{
    g_autoptr(GHashTable) removed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTable *versions = g_hash_table_new(NULL, NULL);

    ptr_array_foreach(WrittenRow, row, play->rows)
        if (!row->added && row->key->len > 0)
            g_hash_table_insert(removed, identity_of(row), row);
    ptr_array_foreach(WrittenRow, row, play->rows)
    {
        g_autofree char *identity = identity_of(row);
        WrittenRow *before = row->added ? g_hash_table_lookup(removed, identity) : NULL;

        if (before != NULL)
        {
            g_hash_table_insert(versions, row, before);
            g_hash_table_insert(versions, before, row);
        }
    }
    return versions;
}

GPtrArray *
stamps_leave_out(const Play *play)
{
    g_autoptr(GHashTable) versions = rows_pair_versions(play);
    GPtrArray *rows = g_ptr_array_new();

    ptr_array_foreach(WrittenRow, row, play->rows)
    {
        const WrittenRow *other = g_hash_table_lookup(versions, row);

        if (other == NULL ||
            !is_only_stamped(row->added ? other : row, row->added ? row : other, play))
            g_ptr_array_add(rows, row);
    }
    return rows;
}

/*
 * Applications stamp a token or a session with the time of its last use: in whole seconds, or
 * only once a minute.  Whether that changes the row depends on the clock and not on the order,
 * so it is no part of an outcome.  Only a past time that becomes the present is such a stamp.
 * To put the present in place of a null, a zero or a later time is to end something.
 */
#include "race/stamps.h"

#define SLACK (2 * G_TIME_SPAN_SECOND)

/* In 1973.  An earlier time, such as 0 or the year 1, stands for "never". */
#define EARLIEST_USE (G_GINT64_CONSTANT(100000000) * G_USEC_PER_SEC)

/*
 * The value may count seconds, or finer units, since 1970; or be a timestamp, in UTC or this time
 * zone.  The bounds are in microseconds since 1970.
 */
static gboolean
is_between(const char *value, gint64 earliest, gint64 latest)
{
    char *end;
    double number = g_ascii_strtod(value, &end);
    gboolean found = FALSE;

    for (gint64 unit = G_GINT64_CONSTANT(1000000000); *end == '\0' && unit > 0; unit /= 1000)
    {
        double moment = number * (double) unit / 1000;

        found |= moment >= (double) earliest && moment <= (double) latest;
    }
    for (guint local = 0; *end != '\0' && local < 2; local++)
    {
        g_autoptr(GTimeZone) zone = local ? g_time_zone_new_local() : g_time_zone_new_utc();
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(value, zone);
        gint64 moment = time != NULL ? g_date_time_to_unix(time) * G_USEC_PER_SEC : 0;

        found |= moment >= earliest && moment <= latest;
    }
    return found;
}

static gboolean
is_stamp(const char *old, const char *value, const Play *play)
{
    gint64 offset = g_get_real_time() - g_get_monotonic_time();
    gint64 latest = play->ended + offset + SLACK;

    return old != NULL && value != NULL && is_between(old, EARLIEST_USE, latest) &&
           is_between(value, play->began + offset - SLACK, latest);
}

static gboolean
is_only_stamped(const WrittenRow *before, const WrittenRow *after, const Play *play)
{
    ptr_array_foreach(const char, value, after->values)
    {
        const char *old = before->values->pdata[value_index];

        if (g_strcmp0(old, value) != 0 && !is_stamp(old, value, play))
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

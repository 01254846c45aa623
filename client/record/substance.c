#include "record/substance.h"

#include "record/observer.h"

#define SHORTEST_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)
#define MAX_NAMED 8

/* clang-format off */
static const char baseline[] =
    "SELECT now(), json_object_agg(datid, json_build_array(sessions, active_time)) FROM pg_stat_database";

/* A session reports to the statistics before it leaves pg_stat_activity, so that is read first. */
static const char busy_databases[] =
    "SELECT DISTINCT datname FROM ("
    "  SELECT datname FROM pg_stat_activity WHERE backend_type = 'client backend'"
    "   AND query_start > $1 AND application_name NOT LIKE 'isolate record%'"
    "  UNION ALL SELECT datname FROM pg_stat_database"
    "   WHERE sessions > coalesce(($2::json->datid::text->>0)::bigint, 0) OR datname <> current_database()"
    "    AND active_time > ($2::json->datid::text->>1)::float8) busy"
    " WHERE NOT coalesce(datname LIKE $3, datname = current_database()) ORDER BY 1";
/* clang-format on */

struct Bystanders
{
    const char *like;
    Reply *baseline;
    gint64 began;
    gint64 next_sample;
    GPtrArray *names;
};

gboolean
substance_read(Substance *substance, Connection *observer, GError **error)
{
    const Message message = {
        TEMPORARY_FUNCTION("overlap", "() RETURNS TABLE (found boolean, wrapped bigint, units "
                                      "boolean)") "SELECT * FROM pg_temp.isolate_overlap()",
        .row_limit = 1};
    g_autoptr(Reply) reply = observer->ops->send(observer, &message, error) &&
                                     connection_await(observer, G_MAXINT64, error)
                                 ? connection_collect(observer, error)
                                 : NULL;

    if (reply == NULL)
        return FALSE;
    substance->overlapped = *result_value(reply_result(reply), 0, 0) == 't';
    substance->wrapped = g_ascii_strtoull(result_value(reply_result(reply), 0, 1), NULL, 10);
    substance->has_units = *result_value(reply_result(reply), 0, 2) == 't';
    return TRUE;
}

void
substance_add(Substance *sum, const Substance *part)
{
    sum->overlapped |= part->overlapped;
    sum->has_units |= part->has_units;
    sum->wrapped += part->wrapped;
}

Bystanders *
bystanders_watch(Connection *connection, const char *like, GError **error)
{
    Reply *reply = connection_query(connection, error, "%s", baseline);
    gint64 now = g_get_monotonic_time();

    if (reply == NULL)
        return NULL;

    Bystanders *bystanders = g_new(Bystanders, 1);

    *bystanders = (Bystanders){like, reply, now, now, g_ptr_array_new_with_free_func(g_free)};
    return bystanders;
}

gboolean
bystanders_finish(Bystanders *bystanders, Connection *connection, GError **error)
{
    const Result *start = reply_result(bystanders->baseline);
    const char *texts[] = {result_value(start, 0, 0), result_value(start, 0, 1), bystanders->like};
    g_autoptr(Reply) reply = connection_call(connection, busy_databases, 3, texts, error);

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
    {
        const char *name = result_value(reply_result(reply), i, 0);

        if (!g_ptr_array_find_with_equal_func(bystanders->names, name, g_str_equal, NULL))
            g_ptr_array_add(bystanders->names, g_strdup(name));
    }
    return reply != NULL;
}

gboolean
bystanders_sample(Bystanders *bystanders, Connection *connection, GError **error)
{
    gint64 now = g_get_monotonic_time();

    if (now < bystanders->next_sample)
        return TRUE;
    bystanders->next_sample = now + MAX(SHORTEST_INTERVAL, (now - bystanders->began) / 10);
    return bystanders_finish(bystanders, connection, error);
}

void
bystanders_free(Bystanders *bystanders)
{
    reply_free(bystanders->baseline);
    g_ptr_array_unref(bystanders->names);
    g_free(bystanders);
}

static void
append_busy(GString *doubt, const GPtrArray *names, const char *adverb)
{
    g_string_append_printf(doubt, "  Busy %s: ", adverb);
    for (guint i = 0; i < MIN(names->len, MAX_NAMED); i++)
        g_string_append_printf(doubt, "%s\"%s\"", i > 0 ? ", " : "", (char *) names->pdata[i]);
    if (names->len > MAX_NAMED)
        g_string_append_printf(doubt, " and %u more", names->len - MAX_NAMED);
    g_string_append_c(doubt, '.');
}

static char *
doubt_emptiness(const Bystanders *bystanders)
{
    GString *doubt = g_string_new("no transaction was recorded.");

    if (bystanders->names->len > 0)
        append_busy(doubt, bystanders->names, "instead");
    else
        g_string_append(doubt, "  No other database of this server was seen to be busy.");
    g_string_append(doubt,
                    "  Give -d the application's server and database; for a test runner that "
                    "creates or drops its databases, give a pattern such as 'test_*'");
    return g_string_free(doubt, FALSE);
}

/* A test runner uses the database "postgres" to create the others, so that is no news. */
static char *
doubt_overlap(const Substance *substance, const Bystanders *bystanders)
{
    GString *doubt = g_string_new("no two transactions overlapped, so nothing could race.");
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (substance->wrapped > 0)
        g_string_printf(doubt,
                        "the tests seem to be wrapped in transactions, which nothing can race: "
                        "%" G_GUINT64_FORMAT
                        " wrote and then rolled back, and no others overlapped.",
                        substance->wrapped);
    ptr_array_foreach(char, name, bystanders->names)
        if (!g_str_equal(name, "postgres"))
            g_ptr_array_add(names, name);
    if (names->len > 0)
        append_busy(doubt, names, "too, and left out unless a * in -d matches them");
    g_string_append(doubt, "  Send concurrent requests, or let \"isolate race\" run the "
                           "application's requests against each other");
    return g_string_free(doubt, FALSE);
}

static gboolean
needs_units(const RecordResult *result)
{
    ptr_array_foreach(const Pattern, pattern, result->patterns)
        if (member_is_true(pattern->row, "needs_unit") && !pattern->accepted)
            return TRUE;
    return FALSE;
}

/*
 * Connections that take turns make cycles by session, with no race.  One with an autocommit read
 * is different: here it has been accepted, as two requests that did meet.
 */
static gboolean
has_concurrent_finding(const RecordResult *result)
{
    ptr_array_foreach(const Pattern, pattern, result->patterns)
        if (!member_is_true(pattern->row, "by_session") ||
            member_is_true(pattern->row, "needs_unit"))
            return TRUE;
    return FALSE;
}

void
substance_judge(const Substance *substance, const Bystanders *bystanders, RecordResult *result)
{
    if (needs_units(result))
        g_ptr_array_add(result->doubts,
                        g_strdup_printf("%s, and an autocommit read makes a cycle with "
                                        "what its connection did next.  Name each request as a "
                                        "unit (see docs/units.md), or "
                                        "give --unit session if each connection serves one request",
                                        substance->has_units
                                            ? "some statements are in no unit of work"
                                            : "no units of work were named"));
    else if (has_concurrent_finding(result))
        return;
    else if (result->committed + result->aborted == 0)
        g_ptr_array_add(result->doubts, doubt_emptiness(bystanders));
    else if (!substance->overlapped)
        g_ptr_array_add(result->doubts, doubt_overlap(substance, bystanders));
}

#include "record/result.h"

static const char *const kind_names[PATTERN_KINDS] = {[PATTERN_ANOMALY] = "anomaly",
                                                      [PATTERN_NOTE] = "note",
                                                      [PATTERN_FAILURE] = "failure",
                                                      [PATTERN_DEADLOCK] = "deadlock",
                                                      [PATTERN_COLLISION] = "collision"};

/* Tags that name code.  Any other may hold a user's data, and is left out of a redacted report. */
#define CODE_TAGS                                                                                  \
    "^(action|application|controller|db_driver|file|framework|func|func_name|function|job|"        \
    "line|namespaced_controller|source_location)="

static const char statements[] =
    "(SELECT s.*, folded[position] AS folded FROM isolate.pattern_statements s"
    " JOIN isolate.get_pattern_details() USING (fingerprint) ORDER BY position)";

static void
pattern_free(gpointer data)
{
    Pattern *pattern = data;

    json_decref(pattern->row);
    g_free(pattern->export_path);
    g_free(pattern->export_problem);
    g_free(pattern->export_remark);
    json_decref(pattern->replay);
    g_free(pattern);
}

RecordResult *
record_result_new(void)
{
    RecordResult *result = g_new0(RecordResult, 1);

    result->gaps = g_ptr_array_new_with_free_func(g_free);
    result->doubts = g_ptr_array_new_with_free_func(g_free);
    result->databases = g_ptr_array_new_with_free_func(g_free);
    result->unmatched = g_ptr_array_new_with_free_func(g_free);
    result->strangers = g_ptr_array_new_with_free_func(g_free);
    result->patterns = g_ptr_array_new_with_free_func(pattern_free);
    return result;
}

void
record_result_free(RecordResult *result)
{
    g_ptr_array_unref(result->gaps);
    g_ptr_array_unref(result->doubts);
    g_ptr_array_unref(result->databases);
    g_ptr_array_unref(result->unmatched);
    g_ptr_array_unref(result->strangers);
    g_ptr_array_unref(result->patterns);
    json_decref(result->outdated);
    g_free(result->command_failure);
    g_free(result);
}

json_t *
record_read_rows(Connection *observer, const char *source, GError **error)
{
    g_autofree char *sql = g_strconcat("SELECT to_json(r) FROM ", source, " r", NULL);
    g_autoptr(Reply) reply =
        observer->ops->send(observer, &(Message){sql, .row_limit = ALL_ROWS}, error) &&
                connection_await(observer, G_MAXINT64, error)
            ? connection_collect(observer, error)
            : NULL;
    json_t *rows = reply != NULL ? json_array() : NULL;

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
        json_array_append_new(rows, json_loads(result_value(reply_result(reply), i, 0), 0, NULL));
    return rows;
}

static void
add_pattern(RecordResult *result, json_t *row)
{
    Pattern *pattern = g_new(Pattern, 1);

    *pattern = (Pattern){.row = json_incref(row), member_text(row, "fingerprint")};
    json_object_update_new(row, json_pack("{s:[], s:[]}", "statements", "steps"));
    for (PatternKind kind = 0; kind < PATTERN_KINDS; kind++)
        if (member_equals(row, "kind", kind_names[kind]))
            pattern->kind = kind;
    pattern->grave = pattern->kind == PATTERN_ANOMALY || pattern->kind == PATTERN_DEADLOCK ||
                     (pattern->kind == PATTERN_NOTE && result->strict);
    g_ptr_array_add(result->patterns, pattern);
}

static void
redact_tags(json_t *tags)
{
    for (gsize i = json_array_size(tags); i-- > 0;)
        if (!g_regex_match_simple(CODE_TAGS, json_string_value(json_array_get(tags, i)), 0, 0))
            json_array_remove(tags, i);
}

/*
 * Adds each row to that list of its pattern.  It may have none: a transaction that was
 * still open at the stop can end between two queries.
 */
static gboolean
read_details(const RecordResult *result, Connection *observer, const char *view, const char *list,
             GError **error)
{
    g_autoptr(json_t) rows = record_read_rows(observer, view, error);
    g_autoptr(json_t) lists = json_object();

    ptr_array_foreach(const Pattern, pattern, result->patterns)
        json_object_set(lists, pattern->fingerprint, json_object_get(pattern->row, list));
    json_foreach(row, rows)
    {
        if (result->redacted)
            redact_tags(json_object_get(row, "tags"));
        json_array_append(json_object_get(lists, member_text(row, "fingerprint")), row);
    }
    return rows != NULL;
}

gboolean
record_result_read(RecordResult *result, Connection *observer, GError **error)
{
    g_autoptr(json_t) rows = record_read_rows(observer, "isolate.status", error);
    const json_t *status = json_array_get(rows, 0);
    g_autofree char *source =
        g_strdup_printf("(SELECT p.*, by_session, needs_unit, start_times,"
                        " current_database() AS database FROM isolate.get_patterns(%s) p"
                        " JOIN isolate.get_pattern_details() USING (fingerprint))",
                        result->redacted ? "true" : "false");
    g_autoptr(json_t) patterns = rows != NULL ? record_read_rows(observer, source, error) : NULL;

    result->server_major = connection_server_major(observer);
    result->committed = member_number(status, "committed");
    result->aborted = member_number(status, "aborted");
    json_foreach(gap, json_object_get(status, "gaps"))
        g_ptr_array_add(result->gaps, g_strdup(json_string_value(gap)));
    json_foreach(row, patterns)
        add_pattern(result, row);
    record_result_sort(result);
    return patterns != NULL && read_details(result, observer, statements, "statements", error) &&
           read_details(result, observer, "isolate.example_steps", "steps", error);
}

void
record_result_redact(RecordResult *result)
{
    ptr_array_foreach(Pattern, pattern, result->patterns)
        if (result->redacted)
            json_array_clear(json_object_get(pattern->row, "steps"));
}

gboolean
record_result_is_complete(const RecordResult *result)
{
    return result->gaps->len == 0 && result->doubts->len == 0;
}

gboolean
pattern_fails(const Pattern *pattern)
{
    return pattern->grave && !pattern->accepted;
}

char *
pattern_title(const Pattern *pattern)
{
    if (member_text(pattern->row, "title") != NULL)
        return g_strdup(member_text(pattern->row, "title"));

    g_autofree char *tables = member_join(pattern->row, "tables");

    return g_strdup_printf("%s (%s)%s%s", member_text(pattern->row, "name"),
                           member_text(pattern->row, "code"), *tables ? " on " : "", tables);
}

Status
record_result_status(const RecordResult *result)
{
    if (result->command_failure != NULL)
        return STATUS_COMMAND_FAILED;
    for (guint i = 0; i < result->patterns->len; i++)
        if (pattern_fails(result->patterns->pdata[i]))
            return STATUS_FAILED;
    return record_result_is_complete(result) ? STATUS_PASSED : STATUS_NO_VERDICT;
}

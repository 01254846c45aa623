#include "report/results.h"

#define DETAIL_COLUMN 15

/* An ORM's list of columns can run to pages.  --verbose and JSON have it all. */
#define LONGEST_SQL 400

static const struct
{
    const char *heading;
    Ink ink;
} kinds[PATTERN_KINDS] = {[PATTERN_ANOMALY] = {"Anomaly", INK_BAD},
                          [PATTERN_NOTE] = {"Note", INK_WARNING},
                          [PATTERN_FAILURE] = {"Error", INK_WARNING},
                          [PATTERN_DEADLOCK] = {"Error", INK_WARNING}};

static void
write_detail(Page *page, const char *label, Ink ink, const char *text, gboolean sql)
{
    page_put(page, 2, INK_FAINT, label);
    page_put_wrapped(page, DETAIL_COLUMN, 2, ink, text, sql);
}

static void
write_list(Page *page, const char *label, Ink ink, const json_t *row, const char *list)
{
    g_autofree char *text = member_join(row, list);

    if (*text != '\0')
        write_detail(page, label, ink, text, FALSE);
}

/* A new copy that keeps both ends: the verb is at one, and the table and condition at the other. */
static char *
shorten(const char *sql)
{
    glong length = g_utf8_strlen(sql, -1);

    if (length <= LONGEST_SQL)
        return g_strdup(sql);
    return g_strdup_printf("%.*s ... %s",
                           (int) (g_utf8_offset_to_pointer(sql, LONGEST_SQL / 4) - sql), sql,
                           g_utf8_offset_to_pointer(sql, length - LONGEST_SQL / 2));
}

static void
write_statement(Page *page, const json_t *statement, gboolean verbose)
{
    g_autofree char *sql =
        verbose ? g_strdup(member_text(statement, "sql")) : shorten(member_text(statement, "sql"));

    write_detail(page, member_text(statement, "action"), INK_PLAIN, sql, TRUE);
    if (member_text(statement, "cause") != NULL)
        page_say(page, DETAIL_COLUMN, 2, INK_FAINT, "run by %s", member_text(statement, "cause"));
    write_list(page, "", INK_STRONG, statement, "tags");
}

static void
write_step(Page *page, const char *label, const json_t *step)
{
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%s: %s", member_text(step, "transaction"), member_text(step, "sql"));
    json_foreach(value, json_object_get(step, "parameters"))
        g_string_append_printf(line, "%s$%u = %s", value_index == 0 ? " -- " : ", ",
                               value_index + 1,
                               json_is_string(value) ? json_string_value(value) : "null");
    write_detail(page, label, INK_PLAIN, line->str, TRUE);
}

void
record_text_export(Page *page, const char *path, const char *problem)
{
    if (path == NULL && problem == NULL)
        return;
    page_put(page, 2, INK_FAINT, "scenario");
    if (path != NULL)
    {
        page_put(page, DETAIL_COLUMN, INK_PLAIN, path);
        page_put(page, 0, INK_GOOD, problem == NULL ? " (replays)" : "");
        page_end_line(page);
    }
    if (problem != NULL)
        page_say(page, DETAIL_COLUMN, 2, INK_WARNING, "%s: %s",
                 path != NULL ? "does not replay" : "not exported", problem);
}

void
record_text_pattern(Page *page, const Pattern *pattern, gboolean verbose)
{
    g_autofree char *title = pattern_title(pattern);
    const json_t *row = pattern->row;
    guint64 count = member_number(row, "count");
    guint64 spared = member_number(row, "needless");
    g_autofree char *needless =
        pattern->kind == PATTERN_FAILURE
            ? g_strdup_printf(", %" G_GUINT64_FORMAT " needless (%.0f%%)", spared,
                              100.0 * (double) spared / (double) count)
            : g_strdup("");

    page_say(page, 0, 2, pattern->accepted ? INK_FAINT : kinds[pattern->kind].ink,
             "%s: %s, %" G_GUINT64_FORMAT " time%s%s%s",
             pattern->accepted ? "Accepted" : kinds[pattern->kind].heading, title, count,
             plural(count), needless, member_is_true(row, "certain") ? "" : ", uncertain");
    if (pattern->accepted && !verbose)
        return;
    json_foreach(statement, json_object_get(row, "statements"))
        write_statement(page, statement, verbose);
    write_list(page, "application", INK_PLAIN, row, "applications");
    write_list(page, "role", INK_PLAIN, row, "roles");
    write_detail(page, "example", INK_PLAIN, member_text(row, "explanation"), FALSE);
    json_foreach(step, verbose ? json_object_get(row, "steps") : NULL)
        write_step(page, step_index == 0 ? "steps" : "", step);
    write_detail(page, "fingerprint", INK_PLAIN, pattern->fingerprint, FALSE);
    record_text_export(page, pattern->export_path, pattern->export_problem);
}

static void
write_totals(Page *page, const RecordResult *result)
{
    guint64 counts[PATTERN_KINDS] = {0};
    guint64 needless = 0;
    g_autofree char *databases = names_join(result->databases, ", ");

    ptr_array_foreach(const Pattern, pattern, result->patterns)
    {
        counts[pattern->kind] += member_number(pattern->row, "count");
        needless += member_number(pattern->row, "needless");
    }
    page_say(page, 0, 2, INK_PLAIN,
             "On PostgreSQL %d, %" G_GUINT64_FORMAT
             " transaction%s committed and %" G_GUINT64_FORMAT " aborted.",
             result->server_major, result->committed, plural(result->committed), result->aborted);
    if (result->databases->len > 1)
        page_say(page, 0, 2, INK_PLAIN, "The databases were %s.", databases);
    if (counts[PATTERN_DEADLOCK] > 0)
        page_say(page, 0, 2, INK_PLAIN, "%" G_GUINT64_FORMAT " deadlock%s.",
                 counts[PATTERN_DEADLOCK], plural(counts[PATTERN_DEADLOCK]));
    if (counts[PATTERN_FAILURE] > 0)
        page_say(page, 0, 2, INK_PLAIN,
                 "%" G_GUINT64_FORMAT " serialization failure%s, %" G_GUINT64_FORMAT
                 " of them needless.",
                 counts[PATTERN_FAILURE], plural(counts[PATTERN_FAILURE]), needless);
    if (result->filtered > 0)
        page_say(page, 0, 2, INK_PLAIN, "Filters left out %u finding%s.", result->filtered,
                 plural(result->filtered));
}

void
record_text_summary(Page *page, const RecordResult *result)
{
    gboolean failed = FALSE;
    gboolean excused = result->filtered > 0;

    write_totals(page, result);
    ptr_array_foreach(const Pattern, pattern, result->patterns)
    {
        g_autofree char *title = pattern_title(pattern);

        if (pattern_fails(pattern))
            page_verdict(page, LABEL_FAILED, "%s%s",
                         pattern->kind == PATTERN_NOTE ? "a note of " : "", title);
        else if (pattern->kind == PATTERN_NOTE && !pattern->accepted)
            page_verdict(page, LABEL_NOTE, "%s", title);
        failed |= pattern_fails(pattern);
        excused |= pattern->accepted;
    }
    for (guint i = 0; i < result->strangers->len; i++)
        page_verdict(page, LABEL_WARNING, "connected without the library: %s",
                     (char *) result->strangers->pdata[i]);
    for (guint i = 0; i < result->gaps->len; i++)
        page_verdict(page, failed ? LABEL_PARTIAL : LABEL_UNKNOWN,
                     "the recording is incomplete: %s", (char *) result->gaps->pdata[i]);
    page_verdict_each(page, failed ? LABEL_WARNING : LABEL_UNKNOWN, result->doubts);
    if (result->command_failure != NULL)
        page_verdict(page, LABEL_FAILED, "the command %s", result->command_failure);
    if (record_result_status(result) == STATUS_PASSED)
        page_verdict(
            page, LABEL_OK,
            "no %sanomaly in this recording; another order of the same work may still have one",
            excused ? "other " : "");
}

void
record_text(Page *page, const RecordResult *result, gboolean verbose)
{
    for (guint i = 0; i < result->patterns->len; i++)
    {
        record_text_pattern(page, result->patterns->pdata[i], verbose);
        page_end_line(page);
    }
    record_text_summary(page, result);
}

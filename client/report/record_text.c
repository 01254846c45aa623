#include "report/record.h"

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
    g_autoptr(GPtrArray) lines = page_wrap(text, page->width - DETAIL_COLUMN, 2, sql);

    page_put(page, 2, INK_FAINT, label);
    for (guint i = 0; i < lines->len; i++)
    {
        page_put(page, DETAIL_COLUMN, ink, lines->pdata[i]);
        page_end_line(page);
    }
}

static void
write_list(Page *page, const char *label, Ink ink, const GPtrArray *list)
{
    g_autofree char *text = names_join(list, ", ");

    if (list->len > 0)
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
write_statement(Page *page, const PatternStatement *statement, gboolean verbose)
{
    g_autofree char *sql = verbose ? g_strdup(statement->sql) : shorten(statement->sql);

    write_detail(page, statement->action, INK_PLAIN, sql, TRUE);
    if (statement->cause != NULL)
        page_say(page, DETAIL_COLUMN, 2, INK_FAINT, "run by %s", statement->cause);
    write_list(page, "", INK_STRONG, statement->tags);
}

static void
write_steps(Page *page, const GPtrArray *steps)
{
    for (guint i = 0; i < steps->len; i++)
    {
        const ExampleStep *step = steps->pdata[i];
        g_autoptr(GString) line = g_string_new(NULL);

        g_string_printf(line, "%s: %s", step->transaction, step->sql);
        for (guint j = 0; j < step->parameters->len; j++)
            g_string_append_printf(line, "%s$%u = %s", j == 0 ? " -- " : ", ", j + 1,
                                   step->parameters->pdata[j] != NULL
                                       ? (const char *) step->parameters->pdata[j]
                                       : "null");
        write_detail(page, i == 0 ? "steps" : "", INK_PLAIN, line->str, TRUE);
    }
}

static void
write_export(Page *page, const Pattern *pattern)
{
    if (pattern->export_path == NULL && pattern->export_problem == NULL)
        return;
    page_put(page, 2, INK_FAINT, "scenario");
    if (pattern->export_path != NULL)
    {
        page_put(page, DETAIL_COLUMN, INK_PLAIN, pattern->export_path);
        page_put(page, 0, INK_GOOD, pattern->export_problem == NULL ? " (replays)" : "");
        page_end_line(page);
    }
    if (pattern->export_problem != NULL)
        page_say(page, DETAIL_COLUMN, 2, INK_WARNING, "%s: %s",
                 pattern->export_path != NULL ? "does not replay" : "not exported",
                 pattern->export_problem);
}

void
record_text_pattern(Page *page, const Pattern *pattern, gboolean verbose)
{
    g_autofree char *title = pattern_title(pattern);
    g_autofree char *needless =
        pattern->kind == PATTERN_FAILURE
            ? g_strdup_printf(", %" G_GUINT64_FORMAT " needless (%.0f%%)", pattern->needless,
                              100.0 * (double) pattern->needless / (double) pattern->count)
            : g_strdup("");

    page_say(page, 0, 2, pattern->accepted ? INK_FAINT : kinds[pattern->kind].ink,
             "%s: %s, %" G_GUINT64_FORMAT " time%s%s%s",
             pattern->accepted ? "Accepted" : kinds[pattern->kind].heading, title, pattern->count,
             plural(pattern->count), needless, pattern->certain ? "" : ", uncertain");
    if (pattern->accepted && !verbose)
        return;
    for (guint i = 0; i < pattern->statements->len; i++)
        write_statement(page, pattern->statements->pdata[i], verbose);
    write_list(page, "application", INK_PLAIN, pattern->applications);
    write_list(page, "role", INK_PLAIN, pattern->roles);
    write_detail(page, "example", INK_PLAIN, pattern->explanation, FALSE);
    if (verbose)
        write_steps(page, pattern->steps);
    write_detail(page, "fingerprint", INK_PLAIN, pattern->fingerprint, FALSE);
    write_export(page, pattern);
}

static void
write_totals(Page *page, const RecordResult *result)
{
    guint64 counts[PATTERN_KINDS] = {0};
    guint64 needless = 0;

    for (guint i = 0; i < result->patterns->len; i++)
    {
        const Pattern *pattern = result->patterns->pdata[i];

        counts[pattern->kind] += pattern->count;
        needless += pattern->needless;
    }
    page_say(page, 0, 2, INK_PLAIN,
             "On PostgreSQL %d, %" G_GUINT64_FORMAT
             " transaction%s committed and %" G_GUINT64_FORMAT " aborted.",
             result->server_major, result->committed, plural(result->committed), result->aborted);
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

static void
write_verdicts(Page *page, const RecordResult *result)
{
    gboolean failed = FALSE;
    gboolean excused = result->filtered > 0;

    for (guint i = 0; i < result->patterns->len; i++)
    {
        const Pattern *pattern = result->patterns->pdata[i];
        g_autofree char *title = pattern_title(pattern);

        if (pattern_fails(pattern))
            page_verdict(page, LABEL_FAILED, "%s%s",
                         pattern->kind == PATTERN_NOTE ? "a note of " : "", title);
        else if (pattern->kind == PATTERN_NOTE && !pattern->accepted)
            page_verdict(page, LABEL_NOTE, "%s", title);
        failed |= pattern_fails(pattern);
        excused |= pattern->accepted;
    }
    if (result->committed + result->aborted == 0)
        page_verdict(page, LABEL_WARNING,
                     "no transaction was recorded; does the application use this database?");
    for (guint i = 0; i < result->strangers->len; i++)
        page_verdict(page, LABEL_WARNING, "connected without the library: %s",
                     (char *) result->strangers->pdata[i]);
    for (guint i = 0; i < result->gaps->len; i++)
        page_verdict(page, failed ? LABEL_PARTIAL : LABEL_UNKNOWN,
                     "the recording is incomplete: %s", (char *) result->gaps->pdata[i]);
    if (result->command_failure != NULL)
        page_verdict(page, LABEL_FAILED, "the command %s", result->command_failure);
    if (record_result_status(result) == STATUS_PASSED)
        page_verdict(
            page, LABEL_OK,
            "no %sanomaly in this recording; another order of the same work may still have one",
            excused ? "other " : "");
}

void
record_text_summary(Page *page, const RecordResult *result)
{
    write_totals(page, result);
    write_verdicts(page, result);
}

void
record_report_text(Report *report, const RecordResult *result)
{
    for (guint i = 0; i < result->patterns->len; i++)
    {
        record_text_pattern(&report->page, result->patterns->pdata[i], report->verbose);
        page_end_line(&report->page);
    }
    record_text_summary(&report->page, result);
}

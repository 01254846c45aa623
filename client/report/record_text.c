#include "record/accepted.h"
#include "record/location.h"
#include "report/results.h"

#define DETAIL_COLUMN 15

/* In an explanation, a statement stands so under the sentence that tells of it. */
#define QUOTED_STATEMENT "\n      .*"

static const struct
{
    const char *heading;
    Ink ink;
} kinds[PATTERN_KINDS] = {[PATTERN_ANOMALY] = {"Anomaly", INK_BAD},
                          [PATTERN_NOTE] = {"Note", INK_WARNING},
                          [PATTERN_FAILURE] = {"Error", INK_WARNING},
                          [PATTERN_DEADLOCK] = {"Error", INK_BAD},
                          [PATTERN_COLLISION] = {"Error", INK_WARNING}};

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

static void
write_statement(Page *page, const json_t *statement, gboolean verbose)
{
    write_detail(page, member_text(statement, "action"), INK_PLAIN,
                 member_text(statement, verbose ? "sql" : "folded"), TRUE);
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

static char *
spell_pattern(const Pattern *pattern, const char *place)
{
    g_autofree char *title = pattern_title(pattern);
    guint64 count = member_number(pattern->row, "count");
    guint64 spared = member_number(pattern->row, "needless");
    GString *line = g_string_new(NULL);

    g_string_printf(line, "%s: %s%s, %" G_GUINT64_FORMAT " time%s",
                    pattern->accepted ? "Accepted" : kinds[pattern->kind].heading, title, place,
                    count, plural(count));
    if (pattern->kind == PATTERN_FAILURE)
        g_string_append_printf(line, ", %" G_GUINT64_FORMAT " needless (%.0f%%)", spared,
                               100.0 * (double) spared / (double) count);
    if (!member_is_true(pattern->row, "certain"))
        g_string_append(line, ", uncertain");
    return g_string_free(line, FALSE);
}

char *
record_text_line(const Pattern *pattern)
{
    g_autofree char *route = pattern_route(pattern);
    g_autoptr(json_t) locations = pattern_locations(pattern);
    const json_t *first = json_array_get(locations, 0);
    g_autoptr(GString) place = g_string_new(NULL);

    if (route != NULL)
        g_string_append_printf(place, ", in %s", route);
    if (first != NULL)
        g_string_append_printf(place, ", at %s", member_text(first, "file"));
    if (member_number(first, "line") > 0)
        g_string_append_printf(place, ":%d", (int) member_number(first, "line"));
    if (json_array_size(locations) > 1)
        g_string_append_printf(place, " and %zu more", json_array_size(locations) - 1);
    return spell_pattern(pattern, place->str);
}

/* Never wrapped, so that it can be pasted, or found with grep. */
static void
write_line(Page *page, int column, Ink ink, const char *text)
{
    g_autofree char *flat = g_strdelimit(page_harmless(text), "\n", ' ');

    page_put(page, column, ink, flat);
    page_end_line(page);
}

static Ink
ink_of(const Pattern *pattern)
{
    return pattern->accepted ? INK_FAINT : kinds[pattern->kind].ink;
}

/* The statements stand above it, so they are repeated only on request. */
static void
write_example(Page *page, const Pattern *pattern, gboolean verbose)
{
    const char *whole = member_text(pattern->row, "explanation");
    g_autoptr(GRegex) quoted = g_regex_new(QUOTED_STATEMENT, G_REGEX_RAW, 0, NULL);
    g_autofree char *brief = g_regex_replace_literal(quoted, whole, -1, 0, "", 0, NULL);

    write_detail(page, "example", INK_PLAIN, verbose ? whole : brief, FALSE);
    json_foreach(step, verbose ? json_object_get(pattern->row, "steps") : NULL)
        write_step(page, step_index == 0 ? "steps" : "", step);
}

void
record_text_pattern(Page *page, const Pattern *pattern, gboolean verbose)
{
    g_autofree char *heading = spell_pattern(pattern, "");
    g_autofree char *command = pattern_race_command(pattern);
    const json_t *row = pattern->row;

    page_say(page, 0, 2, ink_of(pattern), "%s", heading);
    if (pattern->accepted && !verbose)
        return;
    json_foreach(statement, json_object_get(row, "statements"))
        write_statement(page, statement, verbose);
    write_list(page, "application", INK_PLAIN, row, "applications");
    write_list(page, "role", INK_PLAIN, row, "roles");
    write_example(page, pattern, verbose);
    write_detail(page, "fingerprint", INK_PLAIN, pattern->fingerprint, FALSE);
    if (pattern->refuted)
        write_detail(page, "replay", INK_PLAIN,
                     "a serial order gives the example's results, so this is only a note", FALSE);
    record_text_export(page, pattern->export_path, pattern->export_problem);
    if (pattern->export_remark != NULL)
        write_detail(page, "", INK_WARNING, pattern->export_remark, FALSE);
    page_put(page, 2, INK_FAINT, "to settle");
    write_line(page, DETAIL_COLUMN, INK_PLAIN, command);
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

static void
write_outdated(Page *page, const RecordResult *result, const json_t *entry)
{
    g_autoptr(GString) now = g_string_new(NULL);
    const char *title = member_text(entry, "title");
    gboolean fails = FALSE;

    ptr_array_foreach(const Pattern, pattern, result->patterns)
        if (accepted_was(entry, pattern))
        {
            g_string_append_printf(now, "%s%s", now->len > 0 ? " and " : "", pattern->fingerprint);
            fails |= pattern_fails(pattern);
        }
    page_verdict(
        page, LABEL_WARNING,
        "line %d of the accepted list (%s%s%s) is from isolate 0.1, and accepts nothing: %s%s",
        (int) member_number(entry, "line"), member_text(entry, "fingerprint"),
        *title != '\0' ? " " : "", title,
        now->len == 0 ? "accept its finding again if that is reported, and delete the line"
        : fails       ? "review it and accept it again as "
                      : "delete it, since it has been accepted again as ",
        now->str);
}

void
record_text_caveats(Page *page, const RecordResult *result)
{
    gboolean failed = FALSE;

    ptr_array_foreach(const Pattern, pattern, result->patterns)
        failed |= pattern_fails(pattern);
    json_foreach(entry, result->outdated)
        write_outdated(page, result, entry);
    for (guint i = 0; i < result->strangers->len; i++)
        page_verdict(page, LABEL_WARNING, "connected without the library: %s",
                     (char *) result->strangers->pdata[i]);
    for (guint i = 0; i < result->gaps->len; i++)
        page_verdict(page, failed ? LABEL_PARTIAL : LABEL_UNKNOWN,
                     "the recording is incomplete: %s", (char *) result->gaps->pdata[i]);
    page_verdict_each(page, failed ? LABEL_WARNING : LABEL_UNKNOWN, result->doubts);
    if (result->command_failure != NULL)
        page_verdict(page, LABEL_FAILED, "the command %s", result->command_failure);
}

void
record_text_summary(Page *page, const RecordResult *result)
{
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
        excused |= pattern->accepted;
    }
    record_text_caveats(page, result);
    if (record_result_status(result) == STATUS_PASSED)
        page_verdict(
            page, LABEL_OK,
            "no %sanomaly in this recording; another order of the same work may still have one",
            excused ? "other " : "");
}

void
record_text(Page *page, const RecordResult *result, gboolean verbose)
{
    ptr_array_foreach(const Pattern, pattern, result->patterns)
    {
        g_autofree char *line = record_text_line(pattern);

        write_line(page, 0, ink_of(pattern), line);
    }
    if (result->patterns->len > 0)
        page_end_line(page);
    ptr_array_foreach(const Pattern, pattern, result->patterns)
    {
        if (pattern->accepted && !verbose)
            continue;
        record_text_pattern(page, pattern, verbose);
        page_end_line(page);
    }
    record_text_summary(page, result);
}

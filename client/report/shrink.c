#include "report/results.h"

#include "report/json.h"
#include "report/text.h"
#include "scenario/yaml_writer.h"

#define LABEL_COLUMN 2
#define ROW_INDENT 2

/* Of a longer stretch of dropped parts, the rest are only counted. */
#define MAX_STRUCK 20

static const struct
{
    const char *name; /* in JSON */
    const char *label;
    const char *noun;
} kinds[PART_KINDS] = {[PART_SETUP] = {"setup", "set-up", "set-up statement"},
                       [PART_ROW] = {"row", "", "listed row"},
                       [PART_STEP] = {"step", NULL, "step"},
                       [PART_INVARIANT] = {"invariant", "invariant", "invariant"}};

static void
append_share(GString *text, const GPtrArray *parts, PartKind kind)
{
    guint all = parts_count(parts, kind, TRUE);

    if (all > 0)
        g_string_append_printf(text, "%s%u of %u %s%s", text->len > 0 ? ", " : "",
                               parts_count(parts, kind, FALSE), all, kinds[kind].noun, plural(all));
}

char *
shrink_progress_line(const Shrinkage *shrinkage)
{
    GString *line = g_string_new(NULL);

    append_share(line, shrinkage->parts, PART_STEP);
    append_share(line, shrinkage->parts, PART_ROW);
    g_string_append_printf(line, " left after %" G_GUINT64_FORMAT " runs", shrinkage->runs);
    return g_string_free(line, FALSE);
}

static const char *
label_of(const Part *part)
{
    return part->session != NULL ? part->session : kinds[part->kind].label;
}

/* The sign says what the ink does, for a reader without colour. */
static void
write_sql(Page *page, int column, gboolean dropped, const char *label, const char *sql)
{
    g_autoptr(GPtrArray) lines = page_wrap(sql, page->width - column, ROW_INDENT, TRUE);

    for (guint i = 0; i < lines->len; i++)
    {
        page_put(page, 0, INK_FAINT, dropped ? "-" : "");
        page_put(page, LABEL_COLUMN, dropped ? INK_STRUCK : INK_STRONG, i == 0 ? label : "");
        page_put(page, column, dropped ? INK_STRUCK : INK_PLAIN, lines->pdata[i]);
        page_end_line(page);
    }
}

static void
write_omitted(Page *page, int column, guint struck)
{
    if (struck <= MAX_STRUCK)
        return;
    page_put(page, 0, INK_FAINT, "-");
    page_say(page, column, 0, INK_FAINT, "and %u more", struck - MAX_STRUCK);
}

static void
write_parts(Page *page, const GPtrArray *parts)
{
    const Part *statement = NULL;
    guint struck = 0;
    int column = 0;

    for (guint i = 0; i < parts->len; i++)
        column = MAX(column, LABEL_COLUMN + page_measure(label_of(parts->pdata[i])) + 2);
    ptr_array_foreach(const Part, part, parts)
    {
        const Part *next = part_index + 1 < parts->len ? parts->pdata[part_index + 1] : NULL;
        gboolean is_row = part->kind == PART_ROW;
        gboolean ends_rows = is_row && (next == NULL || next->kind != PART_ROW);

        statement = is_row ? statement : part;
        struck += part->dropped;
        if (!part->dropped || struck <= MAX_STRUCK)
            write_sql(page, column + is_row * ROW_INDENT, part->dropped, label_of(part),
                      part->text);
        if (next == NULL || !next->dropped || next->kind != part->kind)
        {
            write_omitted(page, column + is_row * ROW_INDENT, struck);
            struck = 0;
        }
        if (ends_rows && statement != NULL && statement->tail[strspn(statement->tail, "; \t\n")])
            write_sql(page, column, statement->dropped, "",
                      statement->tail + strspn(statement->tail, " \t\n"));
    }
}

static void
write_verdict(Page *page, const Shrinkage *shrinkage)
{
    if (shrinkage->goal == NULL)
    {
        page_verdict(page, LABEL_NONE,
                     "%s: found nothing to shrink to, as written or by searching other orders.",
                     shrinkage->original->source);
        if (shrinkage->notes != NULL)
            page_verdict_each(page, shrinkage->notes_fail ? LABEL_FAILED : LABEL_NOTE,
                              shrinkage->notes);
        page_verdict_each(page, LABEL_UNKNOWN, shrinkage->limits);
        return;
    }

    g_autofree char *title = goal_title(shrinkage->goal);
    g_autoptr(GString) shares = g_string_new(NULL);
    guint sessions = shrinkage->variant->sessions->len;

    g_string_printf(shares, "%u of %u session%s", shrinkage->scenario->sessions->len, sessions,
                    plural(sessions));
    append_share(shares, shrinkage->parts, PART_STEP);
    append_share(shares, shrinkage->parts, PART_SETUP);
    append_share(shares, shrinkage->parts, PART_ROW);
    page_verdict(page, LABEL_NONE, "%s, on %s: %" G_GUINT64_FORMAT " runs left %s.%s",
                 shrinkage->original->source, shrinkage->trace->product, shrinkage->runs,
                 shares->str, shrinkage->limits->len == 0 ? " No one of them can go." : "");
    if (shrinkage->sequential)
        page_verdict(
            page, LABEL_NOTE,
            "It takes no race: the scenario fails so with its sessions one after the other.");
    page_verdict_each(page, LABEL_PARTIAL, shrinkage->limits);
    if (shrinkage_status(shrinkage) == STATUS_FAILED && !shrinkage->goal->expected)
        page_verdict(page, LABEL_FAILED, "%s", title);
    else if (shrinkage_status(shrinkage) != STATUS_NO_VERDICT)
        text_verdict(page, shrinkage->trace, FALSE);
}

void
shrink_text(Page *page, const Shrinkage *shrinkage)
{
    if (shrinkage->goal != NULL)
    {
        g_autofree char *title = goal_title(shrinkage->goal);

        page_say(page, 0, 2, INK_STRONG, "Shrunk to: %s%s", title,
                 shrinkage->searched ? ", in an order that a search found" : "");
        page_say(page, 0, 2, INK_FAINT, "Lines marked - were dropped.");
        page_end_line(page);
        write_parts(page, shrinkage->parts);
        page_end_line(page);
        text_story(page, shrinkage->trace, (Extras){0});
        page_end_line(page);
    }
    write_verdict(page, shrinkage);
}

static json_t *
part_object(gconstpointer data)
{
    const Part *part = data;

    return json_pack("{s:s, s:s?, s:i, s:s, s:s?, s:b}", "kind", kinds[part->kind].name, "session",
                     part->session, "line", part->line, "text", part->text, "tail", part->tail,
                     "dropped", part->dropped);
}

static json_t *
json_goal(const Goal *goal)
{
    g_autofree char *title = goal_title(goal);

    return json_pack("{s:s, s:s?, s:s, s:b}", "kind", goal_kind_name(goal), "code", goal->like.code,
                     "title", title, "expected", goal->expected);
}

json_t *
shrink_json(const Shrinkage *shrinkage)
{
    gboolean found = shrinkage->goal != NULL;
    g_autofree char *text = found ? yaml_writer_write(shrinkage->scenario) : NULL;
    Page collector = {.verdict = json_array()};

    write_verdict(&collector, shrinkage);
    return json_pack("{s:s, s:o, s:b, s:o?, s:b, s:b, s:I, s:o, s:o, s:s?, s:o?}", "name",
                     shrinkage->original->name, "verdict", collector.verdict, "complete",
                     shrinkage->limits->len == 0, "failure",
                     found ? json_goal(shrinkage->goal) : NULL, "searched", shrinkage->searched,
                     "sequential", shrinkage->sequential, "runs", (json_int_t) shrinkage->runs,
                     "limits", json_report_texts(shrinkage->limits), "parts",
                     json_report_list(shrinkage->parts, part_object), "scenario", text, "trace",
                     found ? json_report_trace(shrinkage->trace) : NULL);
}

/*
 * Each session has a lane.  A line holds text for one session only, so when the
 * lanes are too narrow for SQL its text runs on over its neighbours', and the
 * margin names the session too.  A free lane shows "|" while its session is in a
 * transaction and ":" while it is blocked or paused.
 */
#include "report/text.h"

#include <string.h>

#include "sql/statement.h"

#define NARROWEST_TEXT 36
#define WIDEST_TEXT 60
#define SQL_LINES 24
#define RESULT_ROWS 5
#define SNAPSHOT_NAMES 8
#define VALUE_LENGTH 40

typedef struct Timeline
{
    Page *page;
    const Trace *trace;
    int number_width;
    int margin;     /* where the first lane starts */
    int stride;     /* from one lane to the next */
    int text_width; /* of each lane's text */
    gboolean overlapping;
    const char *marks[SCENARIO_MAX_SESSIONS];
    int passed[SCENARIO_MAX_SESSIONS]; /* the step up to which its skipped ones are written */
    const Statement **snapshots;       /* for each step, its last statement that had one */
} Timeline;

void
text_append_value(GString *list, const char *name, const char *value)
{
    g_autofree char *brief = page_abridge(value != NULL ? value : "NULL", VALUE_LENGTH);

    g_string_append_printf(list, "%s%s%s%s", list->len > 0 ? ", " : "", name, *name ? "=" : "",
                           *brief != '\0' ? brief : "''");
}

static void
lay_out(Timeline *timeline, gboolean one_lane)
{
    const GPtrArray *sessions = timeline->trace->scenario->sessions;
    int count = (int) sessions->len;
    int name_width = 0;

    g_assert(count > 0);
    for (int i = 0; i < count; i++)
        name_width = MAX(name_width, page_measure(sessions->pdata[i]));
    timeline->number_width = MAX(4, g_snprintf(NULL, 0, "(%u)", timeline->trace->steps->len));
    timeline->margin = timeline->number_width + 2;
    timeline->stride = MIN((timeline->page->width - timeline->margin + 1) / count, WIDEST_TEXT + 1);
    timeline->text_width = timeline->stride - 1;
    timeline->overlapping = count > 1 && timeline->text_width < NARROWEST_TEXT;
    if (one_lane)
    {
        timeline->overlapping = TRUE;
        timeline->margin += name_width + 1;
        timeline->text_width = timeline->page->width - timeline->margin;
        timeline->stride = 0;
    }
    else if (timeline->overlapping)
    {
        timeline->margin += name_width + 1;
        timeline->text_width = NARROWEST_TEXT;
        timeline->stride =
            MAX((timeline->page->width - timeline->margin - NARROWEST_TEXT) / (count - 1), 1);
    }
}

static int
lane_start(const Timeline *timeline, guint session)
{
    return timeline->margin + (int) session * timeline->stride;
}

/* Writes text in a step's lane, with the label, unless NULL, in the margin of its first line. */
static void
write_in_lane(Timeline *timeline, const TraceStep *step, const char *label, Ink ink,
              const char *text)
{
    Page *page = timeline->page;
    guint own = step->step->session;
    gboolean sql = text == step->sql;
    g_autoptr(GPtrArray) lines = page_wrap(text, timeline->text_width, sql ? 0 : 3, sql);

    if (lines->len > SQL_LINES)
    {
        g_ptr_array_set_size(lines, SQL_LINES - 1);
        g_ptr_array_add(lines, g_strdup("  ..."));
    }
    for (guint i = 0; i < lines->len; i++)
    {
        if (i == 0 && label != NULL)
        {
            page_put(page, timeline->number_width - (int) strlen(label), INK_PLAIN, label);
            if (timeline->overlapping)
                page_put(page, timeline->number_width + 1, INK_PLAIN,
                         trace_session(timeline->trace, step));
        }
        for (guint session = 0; session < timeline->trace->scenario->sessions->len; session++)
        {
            int start = lane_start(timeline, session);

            if (session == own)
                page_put(page, start, ink, lines->pdata[i]);
            else if (timeline->stride > 0 && timeline->marks[session] != NULL &&
                     start > page->column)
                page_put(page, start, INK_FAINT, timeline->marks[session]);
        }
        page_end_line(page);
    }
}

/* Writes a remark under a step's SQL. */
G_GNUC_PRINTF(4, 5)
static void
remark(Timeline *timeline, const TraceStep *step, Ink ink, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    write_in_lane(timeline, step, NULL, ink, text);
}

static void
write_heading(Timeline *timeline)
{
    Page *page = timeline->page;
    const GPtrArray *sessions = timeline->trace->scenario->sessions;
    int end = lane_start(timeline, sessions->len - 1) + timeline->text_width;
    g_autofree char *rule = g_strnfill(end, '-');

    page_put(page, timeline->number_width - 4, INK_STRONG, "step");
    for (guint i = 0; i < sessions->len; i++)
        if (lane_start(timeline, i) > page->column)
            page_put(page, lane_start(timeline, i), INK_STRONG, sessions->pdata[i]);
    page_end_line(page);
    page_put(page, 0, INK_FAINT, rule);
    page_end_line(page);
}

static void
write_snapshot(Timeline *timeline, const TraceStep *step)
{
    const Statement *statement = timeline->snapshots[step->number];

    if (statement == NULL)
        return;

    g_autoptr(GString) seen = g_string_new(statement->sees->len > 0 ? "set-up" : "set-up only");

    for (guint i = 0; i < MIN(statement->sees->len, SNAPSHOT_NAMES + 1); i++)
        g_string_append_printf(seen, "%s%s", i > 0 ? ", " : " + ",
                               i < SNAPSHOT_NAMES ? (char *) statement->sees->pdata[i] : "...");

    if (statement->snapshot_step == step->number)
        remark(timeline, step, INK_FAINT, "  snapshot: %s", seen->str);
    else
        remark(timeline, step, INK_FAINT, "  snapshot of step %d: %s", statement->snapshot_step,
               seen->str);
}

static void
write_rows(Timeline *timeline, const TraceStep *step, const Result *result)
{
    guint shown = result->row_count > RESULT_ROWS ? RESULT_ROWS - 1 : result->rows->len;

    if (result->row_count == 0)
        remark(timeline, step, INK_PLAIN, "  => no rows");
    for (guint row = 0; row < shown; row++)
    {
        g_autoptr(GString) values = g_string_new(NULL);

        for (guint column = 0; column < result->columns->len; column++)
        {
            const char *name = result->columns->pdata[column];

            text_append_value(values, g_str_equal(name, "?column?") ? "" : name,
                              result_value(result, row, column));
        }
        remark(timeline, step, INK_PLAIN, "  => %s", values->str);
    }
    if (result->row_count > shown)
        remark(timeline, step, INK_PLAIN, "  => and %" G_GUINT64_FORMAT " more rows",
               result->row_count - shown);
}

/* A tag is news if it has a count, or is not what was asked for, as when COMMIT rolls back. */
static gboolean
is_news(const TraceStep *step, const char *tag)
{
    if (g_str_equal(tag, "ROLLBACK"))
        return !(statement_kinds(step->sql) &
                 (STATEMENT_ROLLBACK | STATEMENT_ROLLBACK_CHAIN | STATEMENT_ROLLBACK_TO));
    return strpbrk(tag, "0123456789") != NULL;
}

static void
write_outcome(Timeline *timeline, const TraceStep *step)
{
    const Reply *reply = step->reply;

    write_snapshot(timeline, step);
    for (guint i = 0; i < reply->notices->len; i++)
        remark(timeline, step, INK_WARNING, "  %s", (char *) reply->notices->pdata[i]);
    for (guint i = 0; i < reply->results->len; i++)
    {
        const Result *result = reply->results->pdata[i];

        if (result->columns->len > 0)
            write_rows(timeline, step, result);
        else if (is_news(step, result->tag))
            remark(timeline, step, INK_PLAIN, "  => %s", result->tag);
    }
    if (reply->sqlstate != NULL)
        remark(timeline, step, INK_BAD, "  => ERROR %s: %s", reply_code(reply), reply->message);
    for (guint i = 0; step->deliveries != NULL && i < step->deliveries->len; i++)
    {
        const Delivery *delivery = &g_array_index(step->deliveries, Delivery, i);

        remark(timeline, step, INK_PLAIN, "  .. %s is notified on %s%s%s",
               (char *) timeline->trace->scenario->sessions->pdata[delivery->listener],
               delivery->channel, *delivery->payload != '\0' ? ": " : "", delivery->payload);
    }
}

static void
write_wait_cause(Timeline *timeline, const Event *event)
{
    g_autofree char *cause = text_wait_cause(timeline->trace, event);

    if (cause != NULL)
        remark(timeline, event->step, INK_FAINT, "  .. %s", cause);
}

/* Why and with what the step was sent, or why not. */
static void
write_circumstances(Timeline *timeline, const TraceStep *step)
{
    const Step *written = step->step;
    g_autoptr(GString) values = g_string_new(NULL);

    if (written->name != NULL)
        remark(timeline, step, INK_FAINT, "  -- %s", written->name);
    if (written->note != NULL && step->repeats == 0)
        remark(timeline, step, INK_FAINT, "  -- %s", written->note);
    if (step->undoes != 0)
        remark(timeline, step, INK_WARNING, "  .. to try again, after step %d", step->undoes);
    if (step->repeats != 0)
        remark(timeline, step, INK_FAINT, "  .. step %d, attempt %d", step->repeats, step->attempt);
    for (guint i = 0; step->bound != NULL && i < step->bound->used->len; i++)
    {
        const Value *value = step->bound->used->pdata[i];

        text_append_value(values, value->name, value->text);
    }
    if (values->len > 0)
        remark(timeline, step, INK_PLAIN, "  with %s", values->str);
    if (step->skipped)
        remark(timeline, step, INK_FAINT, "  .. skipped: only when %s", written->when.text);
}

static void
write_event(Timeline *timeline, const Event *event, const Event *previous)
{
    gboolean follows_sending =
        previous != NULL && (previous->kind == EVENT_SENT || previous->kind == EVENT_RESUMED);
    const TraceStep *step = event->step;
    const char **mark = &timeline->marks[step->step->session];
    g_autofree char *label =
        g_strdup_printf(event->kind == EVENT_SENT ? "%d" : "(%d)", step->number);

    if (event->kind == EVENT_SENT)
    {
        write_in_lane(timeline, step, label, step->skipped ? INK_FAINT : INK_STRONG, step->sql);
        write_circumstances(timeline, step);
    }
    else if (event->kind == EVENT_RESUMED)
        write_in_lane(timeline, step, label, INK_STRONG, "  .. goes on");
    else if (event->kind == EVENT_PAUSED)
    {
        g_autofree char *point = point_describe(event->point);
        g_autofree char *text = g_strdup_printf(
            "  .. %spauses %s", follows_sending ? "" : "stops waiting, and ", point);

        write_in_lane(timeline, step, follows_sending ? NULL : label, INK_WARNING, text);
        *mark = ":";
    }
    else if (event->kind == EVENT_WAITS)
    {
        g_autoptr(GPtrArray) names = trace_session_names(timeline->trace, event->blockers);
        g_autofree char *list = names_join(names, ", ");
        g_autofree char *text =
            g_strdup_printf("  .. %swaits for %s", follows_sending ? "" : "now ", list);

        write_in_lane(timeline, step, follows_sending ? NULL : label, INK_WARNING, text);
        write_wait_cause(timeline, event);
        *mark = ":";
    }
    else
    {
        if (!follows_sending)
            write_in_lane(timeline, step, label, INK_WARNING,
                          step->raced ? "  .. stops waiting, in a race with other waiters"
                                      : "  .. stops waiting");
        else if (previous->kind == EVENT_SENT ? step->blocked
                                              : (step->reply->error_kind & ERROR_DEADLOCK) != 0)
            remark(timeline, step, INK_WARNING, "  .. its wait closes a cycle");
        write_outcome(timeline, step);
        *mark = step->ends_transaction ? NULL : "|";
    }
}

/* Writes the steps up to a number that were skipped, and that have not been written yet. */
static void
write_skipped(Timeline *timeline, guint session, int up_to)
{
    for (int *passed = &timeline->passed[session]; *passed < up_to; ++*passed)
    {
        TraceStep *step = timeline->trace->steps->pdata[*passed];

        if (step->skipped && step->step->session == session)
            write_event(timeline, &(Event){.kind = EVENT_SENT, .step = step}, NULL);
    }
}

static void
write_events(Timeline *timeline, guint first)
{
    const Trace *trace = timeline->trace;
    g_autofree const Statement **snapshots = g_new0(const Statement *, trace->steps->len + 1);
    const Event *events = (const Event *) (gconstpointer) trace->events->data;

    for (guint i = 0; i < trace->recording->statements->len; i++)
    {
        const Statement *statement = trace->recording->statements->pdata[i];

        if (statement->parent == NONE && statement->snapshot_step != NONE && statement->step > 0 &&
            statement->step <= (int) trace->steps->len)
            snapshots[statement->step] = statement;
    }
    timeline->snapshots = snapshots;
    for (guint i = 0; i < trace->events->len; i++)
    {
        const TraceStep *step = events[i].step;
        gboolean moves_on = events[i].kind == EVENT_SENT && step->attempt > 0 &&
                            step->repeats == 0 && step->undoes == 0;

        if (moves_on && i < first)
            timeline->passed[step->step->session] = step->number;
        else if (moves_on)
            write_skipped(timeline, step->step->session, step->number);
        if (i >= first)
            write_event(timeline, &events[i], i > 0 ? &events[i - 1] : NULL);
    }
    timeline->snapshots = NULL;
}

void
text_events(Page *page, const Trace *trace, guint first)
{
    Timeline timeline = {.page = page, .trace = trace};

    lay_out(&timeline, TRUE);
    write_events(&timeline, first);
}

void
text_timeline_so_far(Page *page, const Trace *trace)
{
    Timeline timeline = {.page = page, .trace = trace};

    lay_out(&timeline, FALSE);
    write_heading(&timeline);
    write_events(&timeline, 0);
}

void
text_timeline(Page *page, const Trace *trace)
{
    Timeline timeline = {.page = page, .trace = trace};

    lay_out(&timeline, FALSE);
    write_heading(&timeline);
    write_events(&timeline, 0);
    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        write_skipped(&timeline, step->step->session, step->number);
        if (!step->sent && !step->skipped)
        {
            write_event(&timeline, &(Event){.kind = EVENT_SENT, .step = trace->steps->pdata[i]},
                        NULL);
            remark(&timeline, step, INK_BAD, "  .. never ran");
        }
    }
}

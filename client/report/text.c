#include "report/text.h"

#include <string.h>

#include "report/graph.h"
#include "run/claims.h"
#include "run/verdict.h"

#define MAX_ARROWS 20
#define MAX_FINDINGS 10
#define KEY_LENGTH 60

const char *
text_level(const Trace *trace)
{
    Level level = trace_level(trace);
    gboolean mixed = level == LEVEL_UNSET;

    /* A lone statement outside BEGIN, at the default level, does not make a mixture. */
    ptr_array_foreach(const Transaction, transaction, trace->recording->transactions)
        mixed |= transaction->first_step != transaction->last_step &&
                 g_strcmp0(transaction->isolation, level_name(level)) != 0;
    return mixed ? "mixed levels" : level_name(level);
}

static void
write_title(Page *page, const Trace *trace)
{
    g_autofree char *title = trace_title(trace, trace->scenario->source);

    if (strstr(trace->scenario->source, trace->scenario->name) == NULL)
        page_say(page, 0, 2, INK_STRONG, "%s", trace->scenario->name);
    page_say(page, 0, 2, INK_PLAIN, "%s, on %s at %s%s", title, trace->product, text_level(trace),
             trace->unit == UNIT_SESSION ? ", with each session as one unit" : "");
    page_end_line(page);
}

static void
write_arrow(Page *page, const Arrow *arrow, int text_column)
{
    const Edge *edge = arrow->edge;
    g_autofree char *ends = g_strdup_printf("%s -%s-> %s", edge->from, edge->kind, edge->to);
    g_autofree char *qualifiers = graph_qualifiers(edge);
    g_autofree char *key = page_abridge(edge->key != NULL ? edge->key : "any row", KEY_LENGTH);
    const char *read = edge->predicate ? "searched" : "read";
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "%s, %s: %s at step %d, %s at step %d", edge->table, key,
                    edge->kind[0] == 'r' ? read : "written", edge->from_step,
                    edge->kind[1] == 'r'   ? read
                    : edge->kind[0] == 'w' ? "overwritten"
                                           : "written",
                    edge->to_step);
    if (arrow->count > 1)
        g_string_append_printf(text, "; %u more like it", arrow->count - 1);
    if (*qualifiers != '\0')
        g_string_append_printf(text, " [%s]", qualifiers);
    page_put(page, 0, INK_BAD, arrow->on_cycle ? "*" : "");
    page_put(page, 2, arrow->on_cycle ? INK_BAD : INK_PLAIN, ends);
    page_say(page, text_column, 0, edge->provisional ? INK_FAINT : INK_PLAIN, "%s", text->str);
}

/* Those on a cycle first, and those that count for nothing last. */
static int
compare_arrows(gconstpointer a, gconstpointer b)
{
    const Arrow *left = a;
    const Arrow *right = b;

    return (right->on_cycle - right->edge->provisional) -
           (left->on_cycle - left->edge->provisional);
}

void
text_graph(Page *page, const Trace *trace)
{
    g_autoptr(GArray) arrows = graph_arrows(trace->recording);
    guint shown = MIN(arrows->len, MAX_ARROWS);
    int names_width = 0;

    if (shown == 0)
        return;
    g_array_sort(arrows, compare_arrows);
    for (guint i = 0; i < shown; i++)
    {
        const Edge *edge = g_array_index(arrows, Arrow, i).edge;

        names_width = MAX(names_width, page_measure(edge->from) + page_measure(edge->to));
    }
    page_end_line(page);
    page_put(page, 0, INK_STRONG, "Dependencies");
    page_say(page, page->column + 1, 0, INK_FAINT, "(A -> B: A must come before B%s)",
             g_array_index(arrows, Arrow, 0).on_cycle ? "; * on a cycle" : "");
    for (guint i = 0; i < shown; i++)
        write_arrow(page, &g_array_index(arrows, Arrow, i),
                    names_width + (int) strlen("*  -rw->   "));
    if (arrows->len > shown)
        page_say(page, 2, 0, INK_FAINT, "and %u more; --format json has them all",
                 arrows->len - shown);
}

/* The extension's own words: a heading, then indented lines that may start "step 4  ". */
static void
write_explanation(Page *page, const char *label, Ink ink, const char *explanation)
{
    g_auto(GStrv) lines = g_strsplit(explanation, "\n", -1);

    page_end_line(page);
    for (char **line = lines; *line != NULL; line++)
    {
        const char *words = *line + strspn(*line, " ");
        const char *gap = g_str_has_prefix(words, "step ") ? strstr(words, "  ") : NULL;
        int hang = gap != NULL ? (int) (gap + strspn(gap, " ") - words) : 2;

        if (line == lines)
            page_say(page, 0, 4, ink, "%s: %s", label, *line);
        else
            page_say(page, 0, hang, INK_PLAIN, "%s", *line);
    }
}

static void
write_findings(Page *page, const Trace *trace, const GPtrArray *findings, const char *label,
               Ink ink)
{
    g_autofree char *order = names_join(trace->serial_order, ", then ");

    for (guint i = 0; i < MIN(findings->len, MAX_FINDINGS); i++)
    {
        const Finding *finding = findings->pdata[i];

        write_explanation(page, label, ink, finding->explanation);
        if (finding->harmless)
            page_say(page, 2, 0, INK_PLAIN,
                     "Only a note: a replay of %s gave the same results and tables.", order);
        else if (finding->stale_write != 0)
            page_say(page, 2, 0, INK_PLAIN,
                     "An anomaly all the same: step %d wrote from a variable or under a condition "
                     "that rests on the stale read.",
                     finding->stale_write);
        else if (!finding->certain && trace->confirmed && findings == trace->recording->anomalies)
            page_say(page, 2, 0, INK_PLAIN,
                     "It stands: in a replay, no serial order gave the same results and tables.");
    }
    if (findings->len > MAX_FINDINGS)
        page_say(page, 0, 0, INK_FAINT, "and %u more; --format json has them all",
                 findings->len - MAX_FINDINGS);
}

static void
write_invariants(Page *page, const Trace *trace)
{
    if (trace->checks->len == 0)
        return;
    page_end_line(page);
    page_say(page, 0, 0, INK_STRONG, "Invariants");
    ptr_array_foreach(const Check, check, trace->checks)
    {
        g_autofree char *title = invariant_title(check->invariant);
        g_autofree char *how = check->broken ? verdict_describe_break(check) : NULL;

        page_put(page, 2, check->broken ? INK_BAD : INK_GOOD, check->broken ? "broken" : "holds");
        page_say(page, VERDICT_COLUMN + 1, 0, INK_PLAIN, "%s", title);
        if (how != NULL)
            page_say(page, VERDICT_COLUMN + 1, 0, INK_BAD, "%s", how);
    }
}

char *
text_count_notes(const Trace *trace)
{
    const GPtrArray *notes = trace->recording->notes;
    g_autoptr(GPtrArray) codes = g_ptr_array_new();

    ptr_array_foreach(const Finding, finding, notes)
    {
        char *code = finding->code;

        if (!g_ptr_array_find_with_equal_func(codes, code, g_str_equal, NULL))
            g_ptr_array_add(codes, code);
    }

    g_autofree char *list = names_join(codes, ", ");

    return notes->len > 0 ? g_strdup_printf("%u note%s (%s)", notes->len, plural(notes->len), list)
                          : NULL;
}

/* What a run that is ok showed. */
static char *
summarize(const Trace *trace, gboolean brief)
{
    g_autofree char *notes = text_count_notes(trace);
    GString *text = g_string_new(NULL);
    guint broken = 0;
    guint deadlocks = 0;

    for (int i = 0; i < ANOMALY_CODES; i++)
    {
        const Finding *anomaly = trace_find_anomaly(trace, &anomaly_kinds[i]);

        if (anomaly != NULL && brief)
            g_string_append_printf(text, "%s, ", anomaly->code);
        else if (anomaly != NULL)
            g_string_append_printf(text, "%s (%s), ", anomaly->name, anomaly->code);
    }
    g_string_append(text, text->len > 0 ? "as declared"
                          : trace->scenario->incomplete && !recording_is_complete(trace->recording)
                              ? "not judged for anomalies, as declared"
                          : brief ? "no anomaly"
                                  : "no anomaly in this schedule");
    ptr_array_foreach(const Check, check, trace->checks)
        broken += check->broken;
    if (broken > 0)
        g_string_append_printf(text, "; %u invariant%s broken, as declared", broken,
                               plural(broken));
    ptr_array_foreach(const TraceStep, step, trace->steps)
        deadlocks += step->reply != NULL && (step->reply->error_kind & ERROR_DEADLOCK);
    if (deadlocks > 0)
        g_string_append_printf(text, "; %u deadlock%s", deadlocks, plural(deadlocks));
    if (notes != NULL)
        g_string_append_printf(text, "; %s", notes);
    return g_string_free(text, FALSE);
}

static void
write_problems(Page *page, const Trace *trace)
{
    array_foreach(const Problem, problem, trace->problems)
    {
        Label label = problem->status == STATUS_PASSED ? LABEL_WARNING : (Label) problem->status;

        if (problem->line > 0)
            page_verdict(page, label, "%s:%d: %s", trace->scenario->source, problem->line,
                         problem->message);
        else
            page_verdict(page, label, "%s", problem->message);
    }
}

void
text_verdict(Page *page, const Trace *trace, gboolean named)
{
    Status status = trace_status(trace);
    g_autofree char *errors = trace->error == NULL ? claims_describe_unclaimed(trace) : NULL;
    Page unwrapped = *page; /* so that a list of runs can be searched */

    /* In a list the name comes first.  Else the line that names any errors comes last. */
    unwrapped.width = G_MAXINT;
    if (!named)
        write_problems(page, trace);
    if (trace->skipped)
        page_verdict(&unwrapped, LABEL_SKIPPED, "%s", trace->error->message);
    else if (status == STATUS_PASSED || trace->error != NULL)
    {
        g_autofree char *title = trace_title(trace, trace->scenario->source);
        g_autofree char *summary =
            status == STATUS_PASSED ? summarize(trace, named) : g_strdup("not judged");

        page_verdict(&unwrapped, (Label) status, "%s%s%s%s%s",
                     named ? g_strdelimit(title, "\n", ' ') : "", named ? ": " : "", summary,
                     errors != NULL ? "; " : "", errors != NULL ? errors : "");
    }
    else if (errors != NULL)
        page_verdict(&unwrapped, LABEL_WARNING, "%s", errors);
    if (named)
        write_problems(page, trace);
}

static void
write_conclusions(Page *page, const Trace *trace, const Recording *recording)
{
    for (guint i = 0; i < MIN(recording->failures->len, MAX_FINDINGS); i++)
        write_explanation(page, "Error", INK_WARNING,
                          ((Failure *) recording->failures->pdata[i])->explanation);
    write_findings(page, trace, recording->notes, "Note", INK_WARNING);
    write_findings(page, trace, recording->anomalies, "Anomaly", INK_BAD);
}

/* A new array of the rows whose step, an int at that offset, is in the set. */
static GPtrArray *
rows_of_steps(const GPtrArray *rows, glong offset, GHashTable *steps)
{
    GPtrArray *chosen = g_ptr_array_new();

    for (guint i = 0; i < rows->len; i++)
        if (g_hash_table_contains(steps,
                                  GINT_TO_POINTER(G_STRUCT_MEMBER(int, rows->pdata[i], offset))))
            g_ptr_array_add(chosen, rows->pdata[i]);
    return chosen;
}

void
text_news(Page *page, const Trace *trace, guint first, Extras extras)
{
    const Recording *all = trace->recording;
    g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);

    text_events(page, trace, first);
    if (extras.locks)
        text_lock_changes(page, trace, first);
    for (guint i = first; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);

        if (event->kind == EVENT_SENT && extras.plans)
            text_plans(page, trace, event->step->number);
        if (event->kind == EVENT_ENDED)
            g_hash_table_add(ended, GINT_TO_POINTER(event->step->number));
    }

    g_autoptr(GPtrArray) failures = rows_of_steps(all->failures, offsetof(Failure, step), ended);
    g_autoptr(GPtrArray) notes = rows_of_steps(all->notes, offsetof(Finding, step), ended);
    g_autoptr(GPtrArray) anomalies = rows_of_steps(all->anomalies, offsetof(Finding, step), ended);

    text_deadlocks(page, trace, first);
    write_conclusions(page, trace,
                      &(Recording){.failures = failures, .notes = notes, .anomalies = anomalies});
}

void
text_story(Page *page, const Trace *trace, Extras extras)
{
    text_timeline(page, trace);
    if (extras.locks)
        text_locks(page, trace);
    if (extras.plans)
        text_plans(page, trace, 0);
    text_protocol(page, trace, 0);
    text_versions(page, trace);
    text_graph(page, trace);
    text_deadlocks(page, trace, 0);
    write_conclusions(page, trace, trace->recording);
    write_invariants(page, trace);
}

void
text_report(Page *page, const Trace *trace, Extras extras)
{
    write_title(page, trace);
    text_story(page, trace, extras);
    page_end_line(page);
    if (trace->serial_order->len > 1 && !trace->replayed)
    {
        g_autofree char *order = names_join(trace->serial_order, ", ");

        page_say(page, 0, 2, INK_PLAIN, "Equivalent serial order of what committed: %s", order);
        page_end_line(page);
    }
    text_verdict(page, trace, FALSE);
}

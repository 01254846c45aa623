/*
 * A run's dependency graph, for Graphviz.
 */
#include "report/report.h"

#include "report/graph.h"

#define TEXT_LENGTH 100

/* Graphviz reads backslash escapes and HTML entities even in a quoted string. */
static void
append_quoted(GString *text, const char *string)
{
    g_autofree char *harmless = page_harmless(string);
    g_autoptr(GString) escaped = g_string_new(harmless);

    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "&", "&amp;", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_append_printf(text, "\"%s\"", escaped->str);
}

static void
append_title(GString *text, const Trace *trace)
{
    g_autofree char *name = page_abridge(trace->scenario->name, TEXT_LENGTH);
    g_autofree char *heading = trace_title(trace, name);
    g_autofree char *notes = text_count_notes(trace);
    g_autoptr(GString) title = g_string_new(heading);

    for (int i = 0; i < ANOMALY_CODES; i++)
    {
        const Finding *anomaly = trace_find_anomaly(trace, &anomaly_kinds[i]);

        if (anomaly != NULL)
            g_string_append_printf(title, "\n%s (%s)", anomaly->name, anomaly->code);
    }
    if (notes != NULL)
        g_string_append_printf(title, "\n%s", notes);
    if (trace->error != NULL || !recording_is_complete(trace->recording))
        g_string_append(title, "\nThe recording is incomplete.");
    g_string_append(text, "  label=");
    append_quoted(text, title->str);
    g_string_append(text, ";\n");
}

static void
append_node(GString *text, const Transaction *transaction)
{
    g_autofree char *label = g_strdup_printf("%s\n%s", transaction->name, transaction->status);

    g_string_append(text, "  ");
    append_quoted(text, transaction->name);
    g_string_append(text, " [label=");
    append_quoted(text, label);
    g_string_append(text, transaction_committed(transaction) ? "];\n" : ", style=dotted];\n");
}

static void
append_arrow(GString *text, const Arrow *arrow)
{
    const Edge *edge = arrow->edge;
    g_autofree char *key = page_abridge(edge->key != NULL ? edge->key : "", TEXT_LENGTH);
    g_autofree char *qualifiers = graph_qualifiers(edge);
    g_autoptr(GString) label = g_string_new(NULL);

    g_string_printf(label, "%s: %s %s", edge->kind, edge->table, key);
    if (arrow->count > 1)
        g_string_append_printf(label, " and %u more", arrow->count - 1);
    if (edge->from_step != NONE && edge->to_step != NONE)
        g_string_append_printf(label, "\nstep %d to step %d", edge->from_step, edge->to_step);
    if (*qualifiers != '\0')
        g_string_append_printf(label, "\n%s", qualifiers);

    g_string_append(text, "  ");
    append_quoted(text, edge->from);
    g_string_append(text, " -> ");
    append_quoted(text, edge->to);
    g_string_append(text, " [label=");
    append_quoted(text, label->str);
    if (arrow->on_cycle)
        g_string_append(text, ", color=firebrick, penwidth=2.5, style=dashed");
    else if (edge->provisional)
        g_string_append(text, ", style=dotted");
    g_string_append(text, "];\n");
}

void
dot_add(Report *report, const Trace *trace)
{
    GString *text = report->page.text;
    const Recording *recording = trace->recording;
    g_autoptr(GArray) arrows = graph_arrows(recording);

    g_string_append(text, "digraph {\n  rankdir=LR;\n  labelloc=t;\n");
    append_title(text, trace);
    for (guint i = 0; i < recording->transactions->len; i++)
        append_node(text, recording->transactions->pdata[i]);
    for (guint i = 0; i < arrows->len; i++)
        append_arrow(text, &g_array_index(arrows, Arrow, i));
    g_string_append(text, "}\n");
}

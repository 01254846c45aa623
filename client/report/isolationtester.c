/*
 * A permutation of a spec as PostgreSQL's isolationtester prints it, with its standard error
 * mixed in, as in the expected files of an isolation suite.  The first brings the spec's heading.
 */
#include "report/report.h"

#include <string.h>

#include "spec/transcript.h"

static void
write_heading(GString *text, const Scenario *scenario)
{
    const GPtrArray *permutations = scenario->spec->permutations;
    g_autoptr(GHashTable) unused = g_hash_table_new(NULL, NULL);

    for (guint i = 0; permutations->len > 0 && i < scenario->steps->len; i++)
        g_hash_table_add(unused, ((Step *) scenario->steps->pdata[i])->name);
    ptr_array_foreach(const GArray, moves, permutations)
        array_foreach(const Move, move, moves)
            g_hash_table_remove(unused, move->step->name);

    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(unused), (GCompareFunc) strcmp);

    for (const GList *name = names; name != NULL; name = name->next)
        g_string_append_printf(text, "unused step name: %s\n", (char *) name->data);
    g_string_append_printf(text, "Parsed test spec with %u sessions\n", scenario->sessions->len);
}

static void
write_error(GString *text, const Reply *reply)
{
    if (reply->severity != NULL)
        g_string_append_printf(text, "%s:  ", reply->severity);
    g_string_append_printf(text, "%s\n", reply->message);
    if (reply->loss != NULL)
        g_string_append_printf(text, "%s\n", reply->loss);
}

static void
write_entry(GString *text, const Trace *trace, const Entry *entry)
{
    const TraceStep *step = entry->step;

    switch (entry->kind)
    {
        case ENTRY_WAITING:
            g_string_append_printf(text, "step %s: %s <waiting ...>\n", step->step->name,
                                   step->sql);
            break;
        case ENTRY_DONE:
            g_string_append_printf(text, "step %s: %s\n", step->step->name, step->sql);
            break;
        case ENTRY_RESUMED:
            g_string_append_printf(text, "step %s: <... completed>\n", step->step->name);
            break;
        case ENTRY_RESULT:
            result_append_aligned(text, entry->result);
            break;
        case ENTRY_ERROR:
            write_error(text, step->reply);
            break;
        case ENTRY_NOTICE:
            g_string_append_printf(text, "%s: %s", trace_session(trace, step), entry->text);
            break;
        case ENTRY_NOTIFICATION:
            g_string_append_printf(text, "%s: NOTIFY %s\n", trace_session(trace, step),
                                   entry->text);
            break;
        case ENTRY_FAILED_TEARDOWN:
            g_string_append_printf(text, "teardown%s%s failed: %s", step ? " of session " : "",
                                   step ? trace_session(trace, step) : "", entry->text);
            break;
    }
}

/* Tabs are part of the format; any other control character is spelt out, as in every report. */
static void
append_harmless(GString *text, const char *raw)
{
    g_auto(GStrv) pieces = g_strsplit(raw, "\t", -1);

    for (char **piece = pieces; *piece != NULL; piece++)
    {
        g_autofree char *harmless = page_harmless(*piece);

        g_string_append(text, piece > pieces ? "\t" : "");
        g_string_append(text, harmless);
    }
}

void
isolationtester_add(Report *report, const Trace *trace)
{
    const Transcript *transcript = trace->transcript;
    g_autoptr(GString) raw = g_string_new(NULL);
    g_autofree char *names = names_join(transcript->names, " ");

    if (trace->permutation == 1)
        write_heading(raw, trace->scenario);
    g_string_append_printf(raw, "\nstarting permutation: %s\n", names);
    for (guint i = 0; i < transcript->entries->len; i++)
        write_entry(raw, trace, &g_array_index(transcript->entries, Entry, i));

    /* These arise only where isolationtester would hang or give up. */
    array_foreach(const Problem, problem, trace->problems)
        g_string_append_printf(raw, "isolate: %s\n", problem->message);
    append_harmless(report->page.text, raw->str);
}

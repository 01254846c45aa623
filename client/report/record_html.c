#include "report/html.h"
#include "report/json.h"
#include "report/record.h"

#define TEXT_WIDTH 120

/* A replay's only problem is the anomaly itself, which its scenario does not declare. */
static json_t *
finding_object(const Pattern *pattern, gboolean verbose)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *title = pattern_title(pattern);
    json_t *replay = json_copy(pattern->replay);

    record_text_pattern(&(Page){.text = text, .width = TEXT_WIDTH}, pattern, verbose);
    json_object_update_new(replay, json_pack("{s:[], s:n}", "problems", "description"));
    return json_pack("{s:s, s:I, s:b, s:o, s:s, s:o?}", "title", title, "count",
                     (json_int_t) pattern->count, "fails", pattern_fails(pattern), "statements",
                     json_report_list(pattern->statements, record_json_statement), "text",
                     text->str, "replay", replay);
}

/* All of the text report is there, and each finding that could be replayed can be stepped. */
void
record_report_html(Report *report, const RecordResult *result)
{
    g_autoptr(GString) summary = g_string_new(NULL);
    json_t *objects = json_array();

    record_text_summary(&(Page){.text = summary, .width = TEXT_WIDTH}, result);
    for (guint i = 0; i < result->patterns->len; i++)
        json_array_append_new(objects, finding_object(result->patterns->pdata[i], report->verbose));
    json_report_document(report->page.text,
                         json_pack("{s:s, s:o}", "summary", summary->str, "findings", objects));
    html_wrap(report->page.text);
}

#include "report/report.h"

#include "report/ci.h"
#include "report/diff.h"
#include "report/dot.h"
#include "report/files.h"
#include "report/fix.h"
#include "report/html.h"
#include "report/isolationtester.h"
#include "report/json.h"
#include "report/record.h"
#include "report/search.h"
#include "report/shrink.h"
#include "report/html_trace.h"
#include "report/text.h"

/* Among several runs, one that is ok gets a line.  One that was cut short has no story. */
static void
add_text(Report *report, const Trace *trace)
{
    gboolean several = report->expected > 1;
    gboolean story = trace->error == NULL &&
                     (!several || report->verbose || trace_status(trace) != STATUS_PASSED);

    if (report->added > 0 && (story || report->after_story))
        page_end_line(&report->page);
    if (story)
        text_report(&report->page, trace, report->extras);
    else if (several)
        text_verdict(&report->page, trace, TRUE);
    report->after_story = story;
}

static void
end_text(Report *report)
{
    static const char *const words[] = {[STATUS_PASSED] = "ok",
                                        [STATUS_FAILED] = "failed",
                                        [STATUS_BAD_INPUT] = "invalid",
                                        [STATUS_NO_VERDICT] = "unknown"};
    g_autoptr(GString) counts = g_string_new(NULL);

    if (report->expected < 2)
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
        if (report->by_status[i] > 0)
            g_string_append_printf(counts, "%s%u %s", counts->len > 0 ? ", " : "",
                                   report->by_status[i], words[i]);
    if (report->skipped > 0)
        g_string_append_printf(counts, "%s%u skipped", counts->len > 0 ? ", " : "",
                               report->skipped);
    page_end_line(&report->page);
    page_say(&report->page, 0, 0, INK_STRONG, "%u scenarios: %s", report->added, counts->str);
}

static void
add_text_matrix(Report *report, const Matrix *matrix)
{
    text_matrix(&report->page, matrix);
}

static void
begin_json(Report *report)
{
    json_report_begin(report->page.text);
}

static void
add_json(Report *report, const Trace *trace)
{
    json_report_add(report->page.text, json_report_trace(trace), report->added == 0);
}

static void
end_json(Report *report)
{
    json_report_end(report->page.text);
}

static void
add_json_matrix(Report *report, const Matrix *matrix)
{
    json_report_document(report->page.text, json_report_matrix(matrix));
}

static void
begin_html(Report *report)
{
    html_open_report(report->page.text);
    begin_json(report);
}

static void
add_html(Report *report, const Trace *trace)
{
    gsize start = report->page.text->len;

    json_report_add(report->page.text, html_trace(trace), report->added == 0);
    html_shield(report->page.text, start);
}

static void
end_html(Report *report)
{
    end_json(report);
    html_close(report->page.text, bundle_report);
}

static void
add_dot(Report *report, const Trace *trace)
{
    dot_report(report->page.text, trace);
}

static void
add_isolationtester(Report *report, const Trace *trace)
{
    isolationtester_report(report->page.text, trace);
}

/* The first is the default. */
static const ReportFormat formats[] = {
    {"text", NULL, add_text, end_text, add_text_matrix, diff_report_text, search_report_text,
     .add_record = record_report_text, shrink_report_text, fix_report_text, files_list_text,
     files_lint_text},
    {"json", begin_json, add_json, end_json, add_json_matrix, diff_report_json, search_report_json,
     .add_record = record_report_json, shrink_report_json, fix_report_json, files_list_json,
     files_lint_json},
    {"html", begin_html, add_html, end_html, .add_search = search_report_html,
     .add_record = record_report_html},
    {.name = "junit",
     .begin = junit_begin,
     .add_trace = junit_add,
     .end = junit_end,
     .add_record = record_report_junit},
    {.name = "tap", .begin = tap_begin, .add_trace = tap_add, .end = tap_end, .terse = TRUE},
    {.name = "dot", .add_trace = add_dot, .terse = TRUE},
    {.name = "isolationtester", .add_trace = add_isolationtester, .terse = TRUE},
};

static gboolean
has_form(const ReportFormat *format, Subject subject)
{
    const gboolean forms[] = {[SUBJECT_NONE] = format == formats,
                              [SUBJECT_STEPPING] = format == formats,
                              [SUBJECT_RUNS] = TRUE,
                              [SUBJECT_COMPARISON] = format->add_comparisons != NULL,
                              [SUBJECT_SEARCH] = format->add_search != NULL,
                              [SUBJECT_RECORD] = format->add_record != NULL,
                              [SUBJECT_SHRINKAGE] = format->add_shrinkage != NULL,
                              [SUBJECT_FIX] = format->add_fix != NULL,
                              [SUBJECT_FILES] = format->add_list != NULL};

    return forms[subject];
}

char *
report_format_names(Subject subject)
{
    GString *names = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (has_form(&formats[i], subject))
            g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", formats[i].name);

    const char *last = strrchr(names->str, ',');

    if (last != NULL)
    {
        gssize place = last - names->str;

        g_string_insert(g_string_erase(names, place, 1), place, " or");
    }
    return g_string_free(names, FALSE);
}

const ReportFormat *
report_format_parse(const char *name, Subject subject, GError **error)
{
    g_autofree char *names = report_format_names(subject);

    for (const ReportFormat *format = formats; format < formats + G_N_ELEMENTS(formats); format++)
    {
        if (name != NULL && g_ascii_strcasecmp(name, format->name) != 0)
            continue;
        if (has_form(format, subject))
            return format->begin != begin_html || html_check(error) ? format : NULL;
        status_fail(error, STATUS_BAD_INPUT, "this report cannot be written as %s; choose %s",
                    format->name, names);
        return NULL;
    }
    status_fail(error, STATUS_BAD_INPUT, "unknown format \"%s\"; choose %s", name, names);
    return NULL;
}

void
report_begin(Report *report, guint expected)
{
    report->expected = expected;
    if (report->format->begin != NULL)
        report->format->begin(report);
}

void
report_add(Report *report, const Trace *trace)
{
    report->format->add_trace(report, trace);
    report->added++;
    ++*(trace->skipped ? &report->skipped : &report->by_status[trace_status(trace)]);
}

void
report_end(Report *report)
{
    if (report->format->end != NULL)
        report->format->end(report);
}

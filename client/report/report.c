#include "report/report.h"

#include "report/html.h"
#include "report/html_trace.h"
#include "report/json.h"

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

/* The document is written a scenario at a time, so that only one trace need be in memory. */
static void
begin_document(Report *report)
{
    if (report->format == FORMAT_HTML)
        html_open_report(report->page.text);
    g_string_append_printf(report->page.text, "{\"format\": %d, \"scenarios\": [", JSON_FORMAT);
}

static void
add_to_document(Report *report, const Trace *trace)
{
    GString *text = g_string_append(report->page.text, report->added == 0 ? "\n" : ",\n");
    gsize start = text->len;

    json_report_dump(text,
                     report->format == FORMAT_HTML ? html_trace(trace) : json_report_trace(trace));
    if (report->format == FORMAT_HTML)
        html_shield(text, start);
}

static void
end_document(Report *report)
{
    g_string_append(report->page.text, "\n]}\n");
    if (report->format == FORMAT_HTML)
        html_close(report->page.text, bundle_report);
}

/* How each format writes runs, in the order of the bits.  Only "add" is never NULL. */
static const struct
{
    const char *name;
    void (*begin)(Report *report);
    void (*add)(Report *report, const Trace *trace);
    void (*end)(Report *report);
} formats[] = {
    {"text", NULL, add_text, end_text},
    {"json", begin_document, add_to_document, end_document},
    {"html", begin_document, add_to_document, end_document},
    {"junit", junit_begin, junit_add, junit_end},
    {"tap", tap_begin, tap_add, tap_end},
    {"dot", NULL, dot_add, NULL},
    {"isolationtester", NULL, isolationtester_add, NULL},
    {"sarif", NULL, NULL, NULL},
};
G_STATIC_ASSERT(FORMAT_ALL == (1 << G_N_ELEMENTS(formats)) - 1);

#define ROW_OF(format) formats[g_bit_storage(format) - 1]

const char *
report_format_name(Format format)
{
    return ROW_OF(format).name;
}

char *
report_format_names(guint offered)
{
    GString *names = g_string_new(ROW_OF(FORMAT_TEXT).name);

    for (guint format = FORMAT_TEXT << 1; format <= offered; format <<= 1)
        if (offered & format)
            g_string_append_printf(names, offered >= format << 1 ? ", %s" : " or %s",
                                   ROW_OF(format).name);
    return g_string_free(names, FALSE);
}

gboolean
report_format_parse(const char *name, guint offered, Format *format, GError **error)
{
    g_autofree char *names = report_format_names(offered);

    *format = FORMAT_TEXT;
    if (name == NULL)
        return TRUE;
    while (*format <= FORMAT_ALL && g_ascii_strcasecmp(name, ROW_OF(*format).name) != 0)
        *format <<= 1;
    if (*format > FORMAT_ALL)
        return status_fail(error, STATUS_BAD_INPUT, "unknown format \"%s\"; choose %s", name,
                           names);
    if (!(offered & *format))
        return status_fail(error, STATUS_BAD_INPUT,
                           "this report cannot be written as %s; choose %s", ROW_OF(*format).name,
                           names);
    return *format != FORMAT_HTML || html_check(error);
}

void
report_document(Report *report, json_t *members)
{
    json_report_document(report->page.text, members);
    if (report->format == FORMAT_HTML)
        html_wrap(report->page.text);
}

void
report_begin(Report *report, guint expected)
{
    report->expected = expected;
    if (ROW_OF(report->format).begin != NULL)
        ROW_OF(report->format).begin(report);
}

void
report_add(Report *report, const Trace *trace)
{
    ROW_OF(report->format).add(report, trace);
    report->added++;
    ++*(trace->skipped ? &report->skipped : &report->by_status[trace_status(trace)]);
}

void
report_end(Report *report)
{
    if (ROW_OF(report->format).end != NULL)
        ROW_OF(report->format).end(report);
}

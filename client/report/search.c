#include "report/results.h"

#include "report/json.h"
#include "report/html_trace.h"
#include "report/text.h"
#include "scenario/yaml_writer.h"

/* Beyond this a double no longer holds every whole number. */
#define EXACT_LIMIT 9e15

char *
search_spell_count(double count, const char *noun)
{
    return g_strdup_printf(count < EXACT_LIMIT ? "%.0f %s%s" : "about %.2g %s%s", count, noun,
                           count == 1 ? "" : "s");
}

char *
search_progress_line(const Search *search)
{
    g_autofree char *runs = search_spell_count((double) search->runs, "run");
    g_autofree char *outcomes = search_spell_count(search->outcomes, "outcome");
    g_autofree char *violations = search_spell_count(search->violations->len, "violation");

    return g_strdup_printf("%s, %s, %s; %" G_GUINT64_FORMAT " branches to try", runs, outcomes,
                           violations, search->pending);
}

/* Would the story of the first have told all that there is to tell of the second? */
static gboolean
tells_of(const Violation *told, const Violation *violation)
{
    const GPtrArray *a = told->scenario->steps;
    const GPtrArray *b = violation->scenario->steps;
    g_autoptr(GPtrArray) shown = violations_in(told->trace, NULL, TRUE);

    for (guint i = 0; i < MIN(a->len, b->len); i++)
        if (((const Step *) a->pdata[i])->session != ((const Step *) b->pdata[i])->session)
            return FALSE;
    return violation->kind != VIOLATION_DEADLOCK && violations_find(shown, violation) != NULL;
}

static void
write_violation(Page *page, const Violation *violation, const Violation *previous)
{
    g_autofree char *title = violation_title(violation);
    gboolean told = previous != NULL && tells_of(previous, violation);

    page_say(page, 0, 2, violation->declared ? INK_WARNING : INK_BAD, "Found: %s%s, in %s order",
             title, violation->declared ? ", as declared" : "", told ? "that same" : "this");
    page_end_line(page);
    if (told)
        return;
    text_story(page, violation->trace, (Extras){0});
    page_end_line(page);
}

static char *
describe_coverage(const Search *search)
{
    g_autofree char *orders = search_spell_count(search->orders, "order");
    g_autofree char *runs = search_spell_count((double) search->runs, "run");
    g_autofree char *outcomes = search_spell_count(search->outcomes, "outcome");
    g_autofree char *share = search->shards > 1
                                 ? g_strdup_printf("shard %u/%u of ", search->shard, search->shards)
                                 : g_strdup(search_is_complete(search) ? "all of " : "");

    if (search->points > 0)
    {
        g_autofree char *whole = orders;
        g_autofree char *points = search_spell_count(search->points, "point");

        orders = g_strdup_printf("%s, and switches at %s inside their steps", whole, points);
    }
    if (search_is_complete(search))
        return g_strdup_printf("%s covered %s%s, with %s.", runs, share, orders, outcomes);
    if (search->pending == 0)
        return g_strdup_printf("%s covered part of %s%s, with %s.", runs, share, orders, outcomes);
    return g_strdup_printf("%s covered part of %s%s, with %s; %" G_GUINT64_FORMAT " %s not tried.",
                           runs, share, orders, outcomes, search->pending,
                           search->pending == 1 ? "branch was" : "branches were");
}

static void
write_verdict(Page *page, const Search *search)
{
    g_autofree char *coverage = describe_coverage(search);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    gboolean notes_fail = search_tell_notes(search, notes);

    page_verdict(page, LABEL_NONE, "%s, on %s: %s", search->scenario->source, search->product,
                 coverage);
    page_verdict_each(page, LABEL_WARNING, search->warnings);
    page_verdict_each(page, search_first_failure(search) != NULL ? LABEL_PARTIAL : LABEL_UNKNOWN,
                      search->limits);
    for (guint i = 0; i < search->violations->len; i++)
    {
        const Violation *violation = search->violations->pdata[i];
        g_autofree char *title = violation_title(violation);

        if (!violation->declared)
            page_verdict(page, LABEL_FAILED, "%s", title);
    }
    page_verdict_each(page, notes_fail ? LABEL_FAILED : LABEL_NOTE, notes);
    if (search_status(search) != STATUS_PASSED)
        return;
    if (search->price.abandoned > 0)
        page_verdict(
            page, LABEL_NOTE,
            "in some orders a transaction fails with 40001%s and its work is not done; the "
            "application has to retry it",
            search->price.deadlocks > 0 ? " or 40P01" : "");
    if (search->whole_statements)
        page_verdict(page, LABEL_NOTE,
                     "no session ran inside another's step, unless that step waited");
    page_verdict(page, LABEL_OK, "no violation in any order of these steps%s",
                 search->violations->len > 0 ? ", but for those declared" : "");
}

void
search_text(Page *page, const Search *search)
{
    for (guint i = 0; i < search->violations->len; i++)
        write_violation(page, search->violations->pdata[i],
                        i > 0 ? search->violations->pdata[i - 1] : NULL);
    for (guint i = 0; search->violations->len == 0 && i < search->notes->len; i++)
    {
        const Violation *note = search->notes->pdata[i];
        g_autofree char *title = violation_title(note);

        page_say(page, 0, 2, INK_WARNING, "A note of %s, in this order", title);
        page_end_line(page);
        text_story(page, note->trace, (Extras){0});
        page_end_line(page);
    }
    write_verdict(page, search);
}

json_t *
search_json_count(double count)
{
    return count < EXACT_LIMIT ? json_integer((json_int_t) count) : json_real(count);
}

json_t *
search_json_violation(const Violation *violation)
{
    g_autofree char *title = violation_title(violation);
    g_autofree char *text = yaml_writer_write(violation->scenario);

    return json_pack("{s:s, s:s?, s:s, s:s, s:o}", "kind", violation_kind_names[violation->kind],
                     "code", violation->code, "title", title, "scenario", text, "trace",
                     json_report_trace(violation->trace));
}

static json_t *
json_violations(const Search *search, gboolean declared)
{
    json_t *array = json_array();

    for (guint i = 0; i < search->violations->len; i++)
    {
        const Violation *violation = search->violations->pdata[i];

        if (violation->declared == declared)
            json_array_append_new(array, search_json_violation(violation));
    }
    return array;
}

json_t *
search_json(const Search *search)
{
    Page collector = {.verdict = json_array()};
    json_t *notes = json_array();

    for (guint i = 0; i < search->notes->len; i++)
        json_array_append_new(notes, search_json_violation(search->notes->pdata[i]));
    write_verdict(&collector, search);
    return json_pack(
        "{s:s, s:o, s:b, s:o, s:I, s:o, s:I, s:o, s:o, s:o, s:o, s:o, s:i}", "name",
        search->scenario->name, "verdict", collector.verdict, "complete",
        search_is_complete(search), "orders", search_json_count(search->orders), "runs",
        (json_int_t) search->runs, "outcomes", search_json_count(search->outcomes), "pending",
        (json_int_t) search->pending, "limits", json_report_texts(search->limits), "warnings",
        json_report_texts(search->warnings), "violations", json_violations(search, FALSE),
        "declared", json_violations(search, TRUE), "notes", notes, "points", search->points);
}

json_t *
search_html(const Search *search)
{
    Page collector = {.verdict = json_array()};
    json_t *traces = json_array();

    for (guint i = 0; i < search->violations->len; i++)
    {
        const Violation *violation = search->violations->pdata[i];
        g_autofree char *title = violation_title(violation);
        json_t *trace = html_trace(violation->trace);
        Page own = {.verdict = json_array()};

        /* A counterexample declares nothing, so its own verdict is not the scenario's. */
        page_verdict(&own, violation->declared ? LABEL_OK : LABEL_FAILED, "%s%s", title,
                     violation->declared ? ", as declared" : "");
        json_object_update_new(trace, json_pack("{s:s, s:b, s:i, s:[], s:o}", "name", title, "ok",
                                                violation->declared, "status",
                                                violation->declared ? STATUS_PASSED : STATUS_FAILED,
                                                "problems", "verdict", own.verdict));
        json_array_append_new(traces, trace);
    }
    write_verdict(&collector, search);
    return json_pack("{s:s, s:o, s:o}", "name", search->scenario->name, "verdict",
                     collector.verdict, "scenarios", traces);
}

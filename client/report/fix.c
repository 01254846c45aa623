#include "report/results.h"

#include "report/fix_diff.h"
#include "report/json.h"
#include "report/text.h"
#include "scenario/yaml_writer.h"

#define BODY_COLUMN 3

static const char *const verdict_names[] = {[REMEDY_HOLDS] = "holds",
                                            [REMEDY_PARTIAL] = "partial",
                                            [REMEDY_FAILS] = "fails",
                                            [REMEDY_UNDECIDED] = "undecided"};

/* A new sentence: its price if it removes the race, or else why it was rejected. */
static char *
summarize(const Remedy *remedy)
{
    const Price *price = &remedy->price;

    if (remedy->verdict == REMEDY_FAILS || remedy->verdict == REMEDY_UNDECIDED)
        return g_strdup_printf("%s: %s", remedy->verdict == REMEDY_FAILS ? "Still" : "Undecided",
                               remedy->reason);
    return g_strdup_printf("Price, at worst: %u wait%s, %u %s, %u deadlock%s.", price->waits,
                           plural(price->waits), price->retries,
                           price->retries == 1 ? "retry" : "retries", price->deadlocks,
                           plural(price->deadlocks));
}

static void
write_remedy(Page *page, const Fix *fix, const Remedy *remedy, guint number, gboolean verbose)
{
    g_autofree char *summary = summarize(remedy);
    g_autofree char *orders = search_spell_count(remedy->orders, "order");
    gboolean last_resort = remedy->rank == RANK_LAST_RESORT;

    page_say(page, 0, BODY_COLUMN, last_resort ? INK_WARNING : INK_GOOD, "%u. %s%s (%s)", number,
             last_resort ? "Last resort. " : "", remedy->title, remedy->kind);
    fix_diff_write(page, BODY_COLUMN, fix->original->source, remedy->changes, verbose);
    ptr_array_foreach(const char, clause, remedy->assumptions)
        page_say(page, BODY_COLUMN, 2, INK_WARNING, "It assumes that %s.", clause);
    page_say(page, BODY_COLUMN, 0, INK_PLAIN, "%s", summary);
    if (verbose)
        page_say(page, BODY_COLUMN, 0, INK_FAINT, "%" G_GUINT64_FORMAT " run%s covered all of %s.",
                 remedy->runs, plural(remedy->runs), orders);
    page_end_line(page);
}

/* They fill the places that the remedies leave. */
static void
write_partial(Page *page, const Fix *fix, gboolean verbose)
{
    guint count = fix->remedies->len;

    ptr_array_foreach(const Remedy, remedy, fix->rejected)
    {
        if (remedy->verdict != REMEDY_PARTIAL || (count >= FIX_BEST && !verbose))
            continue;
        if (count == fix->remedies->len)
        {
            page_say(page, 0, 0, INK_WARNING,
                     "These remove the race, but an invariant breaks without one; see below.");
            page_end_line(page);
        }
        write_remedy(page, fix, remedy, ++count, verbose);
    }
}

static void
write_rejected(Page *page, const GPtrArray *rejected)
{
    guint count = 0;

    ptr_array_foreach(const Remedy, remedy, rejected)
    {
        g_autofree char *summary = summarize(remedy);

        if (remedy->verdict == REMEDY_PARTIAL)
            continue;
        if (count++ == 0)
            page_say(page, 0, 0, INK_STRONG, "Also tried");
        page_say(page, BODY_COLUMN, 2, INK_PLAIN, "%s. %s", remedy->title, summary);
    }
    if (count > 0)
        page_end_line(page);
}

static void
write_verdict(Page *page, const Fix *fix)
{
    Status status = fix_status(fix);
    guint count = fix->remedies->len;

    page_verdict_each(page, LABEL_NOTE, fix->caveats);
    page_verdict_each(page, LABEL_PARTIAL, fix->limits);
    page_verdict_each(page, count > 0 ? LABEL_NOTE : LABEL_FAILED, fix->incurable);
    if (count > 0)
        page_verdict(page, (Label) status,
                     "each remedy holds on %s: in every order of these steps, on these "
                     "rows, there is "
                     "no violation and no transaction fails for good",
                     fix->product);
    else if (fix->incurable->len > 0)
        page_verdict(page, (Label) status,
                     "no lock or level rules that order out, so the steps themselves must change");
    else if (fix->failure != NULL)
        page_verdict(page, (Label) status, "no remedy %s",
                     status == STATUS_FAILED ? "holds" : "was shown to hold");
    else if (fix->notes_fail)
        page_verdict(page, LABEL_FAILED,
                     "%s: nothing to fix but notes, which --strict does not allow",
                     fix->original->source);
    else
        page_verdict(page, (Label) status, "%s: %s", fix->original->source,
                     status == STATUS_PASSED
                         ? "nothing to fix in any order of these steps"
                         : "found nothing to fix, but the search is not complete");
}

/* With no remedy to show, the failure and what was tried are the answer. */
void
fix_text(Page *page, const Fix *fix, gboolean verbose)
{
    gboolean tells_all = verbose || fix->remedies->len == 0;

    if (fix->failure != NULL)
    {
        page_say(page, 0, 2, INK_BAD, "To fix in %s: %s", fix->original->source, fix->title);
        page_end_line(page);
    }
    ptr_array_foreach(const Remedy, remedy, fix->remedies)
        if (verbose || remedy_index < FIX_BEST)
            write_remedy(page, fix, remedy, remedy_index + 1, verbose);
    write_partial(page, fix, verbose);
    if (tells_all)
        write_rejected(page, fix->rejected);
    if (fix->failure != NULL && tells_all)
    {
        page_say(page, 0, 0, INK_STRONG, "The order that fails");
        page_end_line(page);
        text_timeline(page, fix->failure->trace);
    }
    else if (fix->failure != NULL)
        page_say(page, 0, 0, INK_FAINT, "-v shows %sthe order that fails.",
                 fix->has_more || fix->remedies->len > FIX_BEST || fix->rejected->len > 0
                     ? "the other changes to try, and "
                     : "");
    if (fix->failure != NULL)
        page_end_line(page);
    write_verdict(page, fix);
}

static json_t *
change_object(gconstpointer data)
{
    const Change *change = data;
    g_autofree char *file = fix_diff_file_tag(change->beside);

    return json_pack("{s:s, s:s?, s:o?, s:s, s:s*, s:s*, s:o}", "action", change->action, "session",
                     change->session, "line",
                     change->beside != NULL ? json_integer(change->line) : NULL, "text",
                     change->text, "statement", change->beside, "file", file, "details",
                     json_report_texts(change->details));
}

static json_t *
remedy_object(gconstpointer data)
{
    const Remedy *remedy = data;
    g_autofree char *summary = summarize(remedy);
    g_autofree char *text = yaml_writer_write(remedy->scenario);

    return json_pack(
        "{s:s, s:s, s:b, s:s, s:s?, s:s, s:o, s:o, s:{s:i, s:i, s:i}, s:o, s:I, s:s}", "kind",
        remedy->kind, "title", remedy->title, "last_resort", remedy->rank == RANK_LAST_RESORT,
        "verdict", verdict_names[remedy->verdict], "reason", remedy->reason, "summary", summary,
        "assumptions", json_report_texts(remedy->assumptions), "changes",
        json_report_list(remedy->changes, change_object), "price", "waits", remedy->price.waits,
        "retries", remedy->price.retries, "deadlocks", remedy->price.deadlocks, "orders",
        search_json_count(remedy->orders), "runs", (json_int_t) remedy->runs, "scenario", text);
}

json_t *
fix_json(const Fix *fix)
{
    json_t *failure = fix->failure != NULL ? search_json_violation(fix->failure) : NULL;
    Page collector = {.verdict = json_array()};

    write_verdict(&collector, fix);
    if (failure != NULL)
        json_object_set_new(failure, "title", json_string(fix->title));
    return json_pack("{s:s, s:o, s:b, s:o?, s:o, s:o, s:o, s:o, s:o}", "name", fix->original->name,
                     "verdict", collector.verdict, "complete", fix_is_complete(fix), "failure",
                     failure, "remedies", json_report_list(fix->remedies, remedy_object),
                     "rejected", json_report_list(fix->rejected, remedy_object), "incurable",
                     json_report_texts(fix->incurable), "caveats", json_report_texts(fix->caveats),
                     "limits", json_report_texts(fix->limits));
}

#include "report/results.h"

#include "report/json.h"
#include "report/text.h"
#include "scenario/yaml_writer.h"

#define BODY_COLUMN 3
#define SQL_COLUMN 5

static const char *const verdict_names[] = {[REMEDY_HOLDS] = "holds",
                                            [REMEDY_PARTIAL] = "partial",
                                            [REMEDY_FAILS] = "fails",
                                            [REMEDY_UNDECIDED] = "undecided"};

static gboolean
same_change(gconstpointer a, gconstpointer b)
{
    return g_str_equal(((const Change *) a)->action, ((const Change *) b)->action) &&
           g_str_equal(((const Change *) a)->text, ((const Change *) b)->text);
}

/* With all the places that get the same. */
static void
write_change(Page *page, const GPtrArray *changes, const Change *change)
{
    g_autoptr(GString) places = g_string_new(NULL);

    ptr_array_foreach(const Change, other, changes)
        if (change->session != NULL && same_change(other, change))
            g_string_append_printf(places, "%s %s line %d", places->len > 0 ? "," : "",
                                   other->session, other->line);
    if (change->session != NULL || change == changes->pdata[0])
        page_say(page, BODY_COLUMN, 2, INK_FAINT,
                 "%s%s:", g_str_equal(change->action, "replace") ? "at" : change->action,
                 places->str);
    page_put_wrapped(page, SQL_COLUMN, 2, INK_PLAIN, change->text, TRUE);
}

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
write_remedy(Page *page, const Remedy *remedy, guint number)
{
    g_autofree char *summary = summarize(remedy);
    g_autofree char *orders = search_spell_count(remedy->orders, "order");
    guint first;

    page_say(page, 0, BODY_COLUMN, remedy->last_resort ? INK_WARNING : INK_GOOD, "%u. %s%s (%s)",
             number, remedy->last_resort ? "Last resort. " : "", remedy->title, remedy->kind);
    for (guint i = 0; i < remedy->changes->len; i++)
        if (g_ptr_array_find_with_equal_func(remedy->changes, remedy->changes->pdata[i],
                                             same_change, &first) &&
            first == i)
            write_change(page, remedy->changes, remedy->changes->pdata[i]);
    page_say(page, BODY_COLUMN, 0, INK_PLAIN, "%s", summary);
    page_say(page, BODY_COLUMN, 0, INK_FAINT, "%" G_GUINT64_FORMAT " run%s covered all of %s.",
             remedy->runs, plural(remedy->runs), orders);
    page_end_line(page);
}

static void
write_partial(Page *page, const GPtrArray *rejected)
{
    for (guint i = 0, count = 0; i < rejected->len; i++)
    {
        if (((const Remedy *) rejected->pdata[i])->verdict != REMEDY_PARTIAL)
            continue;
        if (count == 0)
        {
            page_say(page, 0, 0, INK_WARNING,
                     "These remove the race, but an invariant breaks without one; see below.");
            page_end_line(page);
        }
        write_remedy(page, rejected->pdata[i], ++count);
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
    page_verdict_each(page, LABEL_FAILED, fix->incurable);
    if (count > 0)
        page_verdict(
            page, (Label) status,
            "%u %s on PostgreSQL %d: in every order of these steps, on these rows, there is "
            "no violation and no transaction fails for good",
            count, count == 1 ? "remedy holds" : "remedies hold", fix->server_major);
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

void
fix_text(Page *page, const Fix *fix)
{
    if (fix->failure != NULL)
    {
        page_say(page, 0, 2, INK_BAD, "To fix in %s: %s, in this order", fix->original->source,
                 fix->title);
        page_end_line(page);
        text_timeline(page, fix->failure->trace);
        page_end_line(page);
    }
    for (guint i = 0; i < fix->remedies->len; i++)
        write_remedy(page, fix->remedies->pdata[i], i + 1);
    write_partial(page, fix->rejected);
    write_rejected(page, fix->rejected);
    write_verdict(page, fix);
}

static json_t *
change_object(gconstpointer data)
{
    const Change *change = data;

    return json_pack("{s:s, s:s?, s:o?, s:s}", "action", change->action, "session", change->session,
                     "line", change->session != NULL ? json_integer(change->line) : NULL, "text",
                     change->text);
}

static json_t *
remedy_object(gconstpointer data)
{
    const Remedy *remedy = data;
    g_autofree char *summary = summarize(remedy);
    g_autofree char *text = yaml_writer_write(remedy->scenario);

    return json_pack(
        "{s:s, s:s, s:b, s:s, s:s?, s:s, s:o, s:{s:i, s:i, s:i}, s:o, s:I, s:s}", "kind",
        remedy->kind, "title", remedy->title, "last_resort", remedy->last_resort, "verdict",
        verdict_names[remedy->verdict], "reason", remedy->reason, "summary", summary, "changes",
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

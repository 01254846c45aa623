#include "report/diff.h"

#include "report/json.h"

static const char *const kinds[] = {
    [FACT_FINDINGS] = "findings",       [FACT_INVARIANT] = "invariant", [FACT_STEP] = "step",
    [FACT_TRANSACTION] = "transaction", [FACT_TABLE] = "table",
};

static json_t *
side_object(gconstpointer data)
{
    const Side *side = data;
    g_autofree char *error = side->error ? g_utf8_make_valid(side->error->message, -1) : NULL;

    return json_pack("{s:s, s:s?, s:s?, s:s?, s:b, s:o}", "label", side->label, "server",
                     side->server, "about", side->about, "error", error, "complete",
                     error == NULL && side->complete, "caveats", json_report_texts(side->caveats));
}

static json_t *
value_or_null(gconstpointer value)
{
    return value != NULL ? json_incref((json_t *) value) : json_null();
}

static json_t *
difference_object(gconstpointer data)
{
    const Difference *difference = data;
    const Fact *fact = difference->fact;

    return json_pack("{s:s, s:s, s:s?, s:o}", "kind", kinds[fact->kind], "subject", fact->subject,
                     "sql", fact->sql, "values",
                     json_report_list(difference->values, value_or_null));
}

static json_t *
comparison_object(gconstpointer data)
{
    const Comparison *comparison = data;

    return json_pack("{s:s?, s:b, s:o, s:o}", "name",
                     *comparison->name != '\0' ? comparison->name : NULL, "complete",
                     comparison_status(comparison) == STATUS_PASSED, "sides",
                     json_report_list(comparison->sides, side_object), "differences",
                     json_report_list(comparison->differences, difference_object));
}

json_t *
diff_json(const GPtrArray *comparisons)
{
    return json_pack("{s:o}", "comparisons", json_report_list(comparisons, comparison_object));
}

void
diff_report_json(Page *page, const GPtrArray *comparisons)
{
    json_report_document(page->text, diff_json(comparisons));
}

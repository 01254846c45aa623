#include "report/results.h"

#include <string.h>

#include "report/json.h"
#include "scenario/lint.h"

#define WIDEST_SOURCE 48

/* The title, unless that only repeats the file's name; else the description's first line. */
static char *
summarize(const Scenario *scenario)
{
    const char *description = scenario->description != NULL ? scenario->description : "";

    if (strstr(scenario->source, scenario->name) == NULL)
        return g_strdup(scenario->name);
    return g_strndup(description, strcspn(description, "\n"));
}

void
list_text(Page *page, const GPtrArray *scenarios)
{
    int width = 0;

    for (guint i = 0; i < scenarios->len; i++)
        width = MAX(width, page_measure(((Scenario *) scenarios->pdata[i])->source));
    ptr_array_foreach(const Scenario, scenario, scenarios)
    {
        g_autofree char *summary = summarize(scenario);
        g_autofree char *tags = names_join(scenario->tags, ", ");
        g_autofree char *bracketed = g_strdup_printf("[%s]", tags);
        int column = MIN(width, WIDEST_SOURCE) + 2;

        /* Never wrapped, so that the list can be searched. */
        page_put(page, 0, INK_STRONG, scenario->source);
        page_put(page, MAX(column, page->column + 2), INK_PLAIN, summary);
        page_put(page, MAX(column, page->column + 2), INK_FAINT, *tags != '\0' ? bracketed : "");
        page_end_line(page);
    }
}

static json_t *
scenario_object(gconstpointer data)
{
    const Scenario *scenario = data;
    const Requirements *needs = &scenario->requires;

    return json_pack(
        "{s:s, s:s, s:s?, s:o, s:o, s:o, s:i, s:{s:o, s:b, s:b}}", "source", scenario->source,
        "name", scenario->name, "description", scenario->description, "tags",
        json_report_texts(scenario->tags), "links", json_report_texts(scenario->links), "sessions",
        json_report_texts(scenario->sessions), "steps", scenario->steps->len, "requires", "server",
        needs->server_major > 0 ? json_integer(needs->server_major) : json_null(), "superuser",
        needs->superuser, "prepared_transactions", needs->prepared_transactions);
}

json_t *
list_json(const GPtrArray *scenarios)
{
    return json_pack("{s:o}", "scenarios", json_report_list(scenarios, scenario_object));
}

void
lints_text(Page *page, const GPtrArray *lints)
{
    ptr_array_foreach(const Lint, lint, lints)
    {
        page_put(page, 0, lint->status == STATUS_PASSED ? INK_WARNING : INK_BAD, lint->message);
        page_end_line(page);
    }
}

static json_t *
lint_object(gconstpointer data)
{
    const Lint *lint = data;

    return json_pack("{s:i, s:s}", "status", lint->status, "message", lint->message);
}

json_t *
lints_json(const GPtrArray *lints)
{
    return json_pack("{s:b, s:o}", "ok", lints_status(lints) == STATUS_PASSED, "lints",
                     json_report_list(lints, lint_object));
}

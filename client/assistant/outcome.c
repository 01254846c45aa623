#include "assistant/outcome.h"

#include "ops/api.h"
#include "tools/fit.h"

#define MAX_LINE_BYTES 400

json_t *
outcome_line(const char *text)
{
    g_autofree char *brief = fit_text(text, MAX_LINE_BYTES);

    return json_pack("[{s:n, s:s}]", "label", "text", brief);
}

static void add(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void
add(GString *text, const char *format, ...)
{
    va_list arguments;

    if (text->len > 0)
        g_string_append(text, "; ");
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
}

static void
add_count(GString *text, gsize count, const char *noun)
{
    add(text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static void
tell_check(GString *text, const json_t *result)
{
    json_foreach(problem, json_object_get(result, "problems"))
        add(text, "line %d: %s", (int) member_number(problem, "line"),
            member_text(problem, "message"));
    if (text->len == 0)
        add(text, "no problem found");
}

static void
tell_steps(GString *text, const json_t *result)
{
    if (member_text(result, "error") != NULL)
        add(text, "%s", member_text(result, "error"));
    else
        add_count(text, json_array_size(json_object_get(result, "steps")), "step");
    if (member_text(result, "error") == NULL && member_text(result, "isolation") != NULL)
        g_string_append_printf(text, " at %s", member_text(result, "isolation"));
    json_foreach(anomaly, json_object_get(result, "anomalies"))
        add(text, "%s", member_text(anomaly, "name"));
    json_foreach(step, json_object_get(result, "steps"))
        if (member_text(step, "sqlstate") != NULL)
            add(text, "%s got error %s", member_text(step, "session"),
                member_text(step, "sqlstate"));
        else if (member_equals(step, "state", "blocked"))
            add(text, "%s waits", member_text(step, "session"));
}

/* A new reference to the lines with which the command line ends that run or search, or NULL. */
static json_t *
find_verdict(Workspace *workspace, json_t *result)
{
    if (json_object_get(result, "run") == NULL)
        return json_incref(json_object_get(result, "verdict"));

    g_autoptr(json_t) which = members_copy(json_object(), result, NAMES("run"));
    g_autoptr(json_t) run = api_call(workspace, api_find("recall"), which, NULL);

    return json_incref(json_object_get(json_object_get(run, "trace"), "verdict"));
}

/* Results are told apart by their members, so a new tool is at worst just "done". */
json_t *
outcome_lines(Workspace *workspace, json_t *result)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(json_t) verdict = find_verdict(workspace, result);

    if (json_object_get(result, "outline") != NULL)
        tell_check(text, result);
    else if (json_object_get(result, "total") != NULL)
        add_count(text, (gsize) member_number(result, "total"), "item");
    else if (json_object_get(result, "steps") != NULL)
        tell_steps(text, result);
    else if (json_object_get(result, "scenarios") != NULL)
        add_count(text, json_array_size(json_object_get(result, "scenarios")), "scenario");
    else if (json_object_get(result, "changed") != NULL)
        add(text, "kept as %s", member_text(result, "scenario"));
    json_foreach(comparison, json_object_get(result, "comparisons"))
        add_count(text, json_array_size(json_object_get(comparison, "differences")), "difference");
    for (const char *const *list = NAMES("violations", "remedies"); *list != NULL; list++)
        json_foreach(item, json_object_get(result, *list))
            add(text, "%s", member_text(item, "title"));
    json_foreach(item, json_object_get(result, "declared"))
        add(text, "%s, as declared", member_text(item, "title"));
    if (text->len == 0 && verdict == NULL)
        add(text, "done");

    json_t *lines = text->len > 0 ? outcome_line(text->str) : json_array();

    json_array_extend(lines, verdict);
    return lines;
}

json_t *
outcome_of(Workspace *workspace, json_t *result, const GError *error)
{
    if (result == NULL)
    {
        g_autofree char *valid = g_utf8_make_valid(error->message, -1);
        g_autofree char *cause = fit_text(valid, FIT_BYTES);

        return json_pack("{s:s, s:o, s:s+}", "state", "failed", "outcome", outcome_line(cause),
                         "result", "Error: ", cause);
    }

    g_autoptr(json_t) fitted = fit_result(result);
    g_autofree char *text = json_dumps(fitted, JSON_COMPACT);
    json_t *members = json_pack("{s:s, s:o, s:s}", "state", "done", "outcome",
                                outcome_lines(workspace, result), "result", text);

    return members_copy(members, result,
                        json_object_get(result, "changed") ? NAMES("scenario") : NAMES("run"));
}

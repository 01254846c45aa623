#include "assistant/view.h"

#include <string.h>

#include "assistant/outcome.h"
#include "assistant/turn.h"
#include "ops/api.h"
#include "tools/abridge.h"
#include "tools/fit.h"

/* Of a pair of \u escapes, which is the most that can be left unfinished. */
#define LONGEST_ESCAPE 12

static json_t *
view_entries(const json_t *entries)
{
    json_t *list = json_array();

    json_foreach(entry, entries)
        json_array_append_new(list, members_copy(json_object(), entry,
                                                 NAMES("kind", "number", "text", "about", "name",
                                                       "state", "outcome", "run", "scenario")));
    return list;
}

/* A new reference to the scenario's text as far as the model has written it, or NULL. */
static json_t *
text_so_far(const json_t *entry)
{
    const char *arguments = member_text(entry, "arguments");

    if (!member_equals(entry, "state", "writing") || !turn_tool_drafts(member_text(entry, "name")))
        return NULL;

    g_autoptr(json_t) parsed = json_loads(arguments, 0, NULL);
    gsize length = strlen(arguments);

    for (gsize cut = 0; parsed == NULL && cut < MIN(length, LONGEST_ESCAPE); cut++)
    {
        g_autofree char *closed = g_strdup_printf("%.*s\"}", (int) (length - cut), arguments);

        parsed = json_loads(closed, 0, NULL);
    }
    return member_text(parsed, "text") != NULL ? json_incref(json_object_get(parsed, "text"))
                                               : NULL;
}

/* A draft is saved for as long as the library has its text, whoever put it there. */
static json_t *
view_drafts(Workspace *workspace, const json_t *drafts, GError **error)
{
    g_autoptr(json_t) saved = json_array_size(drafts) > 0
                                  ? store_query(workspace->store, QUERY_SAVED, NULL, error)
                                  : json_array();
    json_t *list = saved != NULL ? json_array() : NULL;

    json_foreach(draft, drafts)
    {
        json_t *copy = json_copy(draft);

        json_foreach(row, saved)
            if (member_equals(row, "text", member_text(draft, "text")))
                json_object_set_new(copy, "scenario",
                                    json_pack("s+", STORE_SAVED, member_text(row, "name")));
        json_array_append_new(list, copy);
    }
    return list;
}

json_t *
view_chat(Chat *chat, GError **error)
{
    g_autoptr(json_t) copy = chat_copy(chat);
    const json_t *entries = json_object_get(copy, "entries");
    const json_t *last = json_array_get(entries, json_array_size(entries) - 1);

    return json_pack("{s:O, s:O, s:o, s:o, s:o, s:o?}", "busy", json_object_get(copy, "busy"),
                     "trouble", json_object_get(copy, "trouble"), "entries", view_entries(entries),
                     "queue", view_entries(json_object_get(copy, "queue")), "drafts",
                     view_drafts(chat->workspace, json_object_get(copy, "drafts"), error),
                     "writing", chat->builds ? text_so_far(last) : NULL);
}

/* Takes over the object. */
static void
append_json(GString *context, const char *words, json_t *object)
{
    g_autoptr(json_t) fitted = fit_result(object);
    g_autofree char *text = json_dumps(fitted, JSON_COMPACT);

    g_string_append_printf(context, " %s %s.", words, text);
    json_decref(object);
}

/* Calls an operation whose one argument is a number. */
static json_t *
look_up(Workspace *workspace, const char *name, json_t *number, GError **error)
{
    const ApiOperation *operation = api_find(name);
    g_autoptr(json_t) arguments = json_pack("{s:O}", operation->arguments[0].name, number);

    return api_call(workspace, operation, arguments, error);
}

/* The model gets the run as if it had called for it, so both speak of the same one. */
static gboolean
tell_run(Workspace *workspace, json_t *number, GString *about, GString *context, GError **error)
{
    g_autoptr(json_t) run = look_up(workspace, "recall", number, error);

    if (run == NULL)
        return FALSE;
    g_string_append_printf(about, "%srun %d of %s", about->len > 0 ? ", and " : "",
                           (int) json_integer_value(number),
                           member_text(json_object_get(run, "trace"), "name"));
    append_json(context, "A run with the arguments", json_incref(json_object_get(run, "request")));
    append_json(context, "It gave", abridge_finished(run));
    return TRUE;
}

/* Its counterexamples are large, and the model can search again for them. */
static gboolean
tell_job(Workspace *workspace, json_t *number, GString *about, GString *context, GError **error)
{
    g_autoptr(json_t) job = look_up(workspace, "job", number, error);
    json_t *result = json_object_get(job, "result");

    if (job == NULL)
        return FALSE;
    g_string_printf(about, "the %s job for %s", member_text(job, "kind"), member_text(job, "name"));

    json_t *brief = members_copy(json_object(), job, NAMES("request", "state", "failure"));

    if (json_is_object(result))
        json_object_set_new(brief, "outcome", outcome_lines(workspace, result));
    append_json(context, "In short:", brief);
    return TRUE;
}

static void
tell_scenario(const char *id, const char *text, GString *about, GString *context)
{
    g_autofree char *brief = text != NULL ? fit_text(text, FIT_BYTES) : NULL;

    g_string_assign(about, id ?: "a scenario");
    if (text != NULL)
        g_string_append_printf(context, " Its text, which may be unsaved:\n%s", brief);
}

gboolean
view_add_context(Workspace *workspace, json_t *entry, const json_t *arguments, GError **error)
{
    g_autoptr(GString) about = g_string_new(NULL);
    g_autoptr(GString) context = g_string_new(".");
    json_t *job = json_object_get(arguments, "job");
    const char *id = member_text(arguments, "scenario");
    const char *text = member_text(arguments, "text");

    for (const char *const *name = NAMES("run", "other_run"); *name != NULL; name++)
        if (json_object_get(arguments, *name) != NULL &&
            !tell_run(workspace, json_object_get(arguments, *name), about, context, error))
            return FALSE;
    if (job != NULL && !tell_job(workspace, job, about, context, error))
        return FALSE;
    if (json_object_get(arguments, "handle") != NULL)
        g_string_printf(about, "the open run with handle %d",
                        (int) member_number(arguments, "handle"));
    if (about->len == 0 && (id != NULL || text != NULL))
        tell_scenario(id, text, about, context);
    if (about->len > 0)
        json_object_update_new(
            members_copy(entry, arguments, NAMES("step")),
            json_pack("{s:s, s:s+}", "about", about->str, "context", about->str, context->str));
    return TRUE;
}

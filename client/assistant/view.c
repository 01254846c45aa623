#include "assistant/view.h"

#include <string.h>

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

static char *
dump_fitted(json_t *object)
{
    g_autoptr(json_t) fitted = fit_result(object);

    return json_dumps(fitted, JSON_COMPACT);
}

/* The model gets the run as if it had called for it, so both speak of the same one. */
static gboolean
add_run(Workspace *workspace, json_t *entry, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) which = members_copy(json_object(), arguments, NAMES("run"));
    g_autoptr(json_t) run = api_call(workspace, api_find("recall"), which, error);

    if (run == NULL)
        return FALSE;

    g_autoptr(json_t) brief = abridge_finished(run);
    g_autofree char *request = dump_fitted(json_object_get(run, "request"));
    g_autofree char *result = dump_fitted(brief);
    json_t *about = json_sprintf("run %" JSON_INTEGER_FORMAT " of %s", member_number(run, "run"),
                                 member_text(brief, "name"));

    json_object_update_new(
        entry, json_pack("{s:o, s:o}", "about", about, "context",
                         json_sprintf("%s, made with the arguments %s. Its result was %s",
                                      json_string_value(about), request, result)));
    if (member_number(arguments, "step") > 0)
        json_object_set(entry, "step", json_object_get(arguments, "step"));
    return TRUE;
}

gboolean
view_add_context(Workspace *workspace, json_t *entry, const json_t *arguments, GError **error)
{
    const char *id = member_text(arguments, "scenario");
    const char *text = member_text(arguments, "text");

    if (json_object_get(arguments, "run") != NULL)
        return add_run(workspace, entry, arguments, error);
    if (id == NULL && text == NULL)
        return TRUE;

    g_autofree char *brief = text != NULL ? fit_text(text, FIT_BYTES) : NULL;
    const char *about = id ?: "a draft";

    json_object_update_new(
        entry,
        json_pack("{s:s, s:o}", "about", about, "context",
                  text != NULL ? json_sprintf("%s, whose text may be unsaved:\n%s", about, brief)
                               : json_sprintf("the scenario %s", about)));
    return TRUE;
}

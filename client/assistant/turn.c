#include "assistant/turn.h"

#include <string.h>

#include "assistant/outcome.h"
#include "assistant/prompt.h"
#include "assistant/settings.h"
#include "engine/interrupt.h"
#include "tools/tools.h"

#define MAX_CALLS 50
#define MAX_FAILURES 5 /* in a row */

typedef struct ChatTurn
{
    Chat *chat;
    guint calls;
    guint failures;
} ChatTurn;

/* One answer.  Its passages are the chat's last entries, which only this thread adds to. */
typedef struct Round
{
    Chat *chat;
    Endpoint endpoint;
    Completion *completion;
    json_t *earlier; /* the entries before it */
    json_t *shown;   /* its own */
    gboolean growing;
} Round;

/* A call that is being made. */
typedef struct Making
{
    Round *round;
    gsize passage;
} Making;

gboolean
turn_tool_drafts(const char *name)
{
    return name != NULL && g_strv_contains(NAMES("check_scenario", "run", "save_scenario"), name);
}

static gboolean
has_id(const json_t *entries, const char *id)
{
    json_foreach(entry, entries)
        if (member_equals(entry, "id", id))
            return TRUE;
    return FALSE;
}

/* An id of our own has nine letters and digits, which some models' templates insist on. */
static json_t *
call_members(const Round *round, const Passage *call, gsize place)
{
    gboolean unique =
        call->id != NULL && !has_id(round->earlier, call->id) && !has_id(round->shown, call->id);

    return json_pack("{s:o, s:o, s:s, s:[]}", "id",
                     unique ? endpoint_censor(&round->endpoint, call->id, FALSE)
                            : json_sprintf("call%05zu", place),
                     "name", endpoint_censor(&round->endpoint, call->name ?: "unnamed", FALSE),
                     "state", round->growing ? "writing" : "waiting", "outcome");
}

static void
show_completion(gpointer data)
{
    static const char *const kinds[] = {
        [PASSAGE_TEXT] = "text", [PASSAGE_REASONING] = "reasoning", [PASSAGE_CALL] = "call"};
    Round *round = data;
    gsize start = json_array_size(round->earlier);

    json_array_clear(round->shown);
    ptr_array_foreach(const Passage, passage, round->completion->passages)
    {
        json_t *entry =
            json_pack("{s:s, s:I, s:o, s:s*}", "kind", kinds[passage->kind], "answer",
                      (json_int_t) start, passage->kind == PASSAGE_CALL ? "arguments" : "text",
                      endpoint_censor(&round->endpoint, passage->text->str, round->growing),
                      "field", passage->field);

        if (passage->kind == PASSAGE_CALL)
            json_object_update_new(entry, call_members(round, passage, start + passage_index));
        json_array_append(round->shown, entry);
        chat_put(round->chat, start + passage_index, entry);
    }
}

/* Takes over the members. */
static void
show_call(const Making *making, json_t *members)
{
    json_t *entry = json_copy(json_array_get(making->round->shown, making->passage));

    json_object_update_new(entry, members);
    chat_put(making->round->chat, json_array_size(making->round->earlier) + making->passage, entry);
}

static void
show_progress(const char *line, gpointer making)
{
    show_call(making, json_pack("{s:s, s:o}", "state", "running", "outcome",
                                line != NULL ? outcome_line(line) : json_array()));
}

/* A new object.  A call with no arguments may come with no text for them. */
static json_t *
parse_arguments(const char *text, GError **error)
{
    json_error_t flaw;
    g_autoptr(json_t) arguments = text[strspn(text, " \t\r\n")] != '\0'
                                      ? json_loads(text, JSON_DECODE_ANY, &flaw)
                                      : json_object();

    if (json_is_object(arguments))
        return g_steal_pointer(&arguments);
    return status_fail_null(error, STATUS_BAD_INPUT, "the arguments are not a JSON object%s%s",
                            arguments == NULL ? ": " : "", arguments == NULL ? flaw.text : "");
}

/* Returns what outcome_of() does.  Only a run of a text alone is a trial of that text. */
static json_t *
use_tool(Chat *chat, const ToolCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result = tools_perform(call, &error);
    json_t *outcome = outcome_of(chat->workspace, result, error);
    const char *text = member_text(call->arguments, "text");
    gboolean alone = TRUE;

    for (const char *const *name = NAMES("isolation", "schedule", "permutation", "strict"); *name;
         name++)
    {
        const json_t *value = json_object_get(call->arguments, *name);

        alone &= value == NULL || json_is_null(value) || json_is_false(value);
    }
    if (call->tool == tools_find("run") && text != NULL && alone && interrupt_check(NULL))
        chat_note_trial(chat, text, outcome);
    return outcome;
}

void
turn_try_draft(Chat *chat, const char *text)
{
    g_autoptr(json_t) arguments = json_pack("{s:s}", "text", text);

    json_decref(
        use_tool(chat, &(ToolCall){chat->workspace, tools_find("run"), arguments, NULL, NULL}));
    chat_keep(chat);
}

/* A mistake in the call is its result, so that the model can correct it. */
static json_t *
make_call(Making *making, const json_t *call)
{
    Chat *chat = making->round->chat;
    const char *name = member_text(call, "name");
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) arguments =
        tools_find(name) != NULL
            ? parse_arguments(member_text(call, "arguments"), &error)
            : status_fail_null(&error, STATUS_BAD_INPUT, "there is no tool \"%s\"", name);

    if (arguments == NULL)
        return outcome_of(chat->workspace, NULL, error);
    if (turn_tool_drafts(name) && member_text(arguments, "text") != NULL)
        chat_add_draft(chat, member_text(arguments, "text"));
    show_progress(NULL, making);
    return use_tool(
        chat, &(ToolCall){chat->workspace, tools_find(name), arguments, show_progress, making});
}

/* Makes them in their order, since a model that sends several steps means them so. */
static gboolean
make_calls(ChatTurn *turn, Round *round, GError **error)
{
    json_foreach(entry, round->shown)
    {
        if (!member_equals(entry, "kind", "call"))
            continue;
        if (!interrupt_check(error))
            return FALSE;
        if (++turn->calls > MAX_CALLS)
            return status_fail(error, STATUS_NO_VERDICT,
                               "the model made %d calls without finishing, so its turn was ended",
                               MAX_CALLS);

        Making making = {round, entry_index};
        json_t *outcome = make_call(&making, entry);

        turn->failures = member_equals(outcome, "state", "failed") ? turn->failures + 1 : 0;
        if (!interrupt_check(NULL))
            json_object_set_new(outcome, "state", json_string("stopped"));
        show_call(&making, outcome);
    }
    chat_keep(turn->chat);
    return interrupt_check(error) &&
           (turn->failures < MAX_FAILURES ||
            status_fail(error, STATUS_NO_VERDICT,
                        "%u of the model's calls failed in a row, so its turn was ended",
                        turn->failures));
}

/* The settings are read for each request, so that one that is turned off sends no more. */
static gboolean
take_round(ChatTurn *turn, GError **error)
{
    g_autoptr(json_t) copy = chat_copy(turn->chat);
    g_autoptr(json_t) shown = json_array();
    g_autoptr(Completion) completion = completion_new();
    Round round = {turn->chat, {0}, completion, json_object_get(copy, "entries"), shown, TRUE};
    g_autoptr(json_t) request = settings_load(turn->chat->workspace->store, &round.endpoint, error);

    if (request != NULL)
        prompt_complete(request, round.earlier, turn->chat->builds);

    gboolean whole = request != NULL && endpoint_complete(&round.endpoint, request, completion,
                                                          show_completion, &round, error);

    round.growing = !whole;
    show_completion(&round);
    endpoint_clear(&round.endpoint);
    return whole && make_calls(turn, &round, error);
}

static void
take_turn(Chat *chat)
{
    g_autoptr(GError) error = NULL;
    ChatTurn turn = {chat, 0, 0};
    guint before;

    do
        before = turn.calls;
    while (take_round(&turn, &error) && turn.calls > before);
    if (error == NULL)
        return;

    g_autofree char *cause = g_utf8_make_valid(error->message, -1);
    gboolean asked = g_atomic_int_get(&chat->stopping) && !workspace_is_closing(chat->workspace);

    chat_give_up(chat, interrupt_check(NULL) ? cause : asked ? CHAT_STOPPED : CHAT_CLOSED);
}

gpointer
turn_answer(gpointer chat)
{
    interrupt_follow(&((Chat *) chat)->stopping);
    do
        take_turn(chat);
    while (chat_next_turn(chat));
    return NULL;
}

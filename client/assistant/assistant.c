#include "assistant/assistant.h"

#include <curl/curl.h>
#include <string.h>

#include "assistant/settings.h"
#include "assistant/turn.h"
#include "assistant/view.h"

struct Assistant
{
    Chat *discuss;
    Chat *build;
};

gboolean
assistant_open(Workspace *workspace, GError **error)
{
    struct Assistant *assistant = workspace->assistant = g_new0(struct Assistant, 1);

    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        status_fail(error, STATUS_NO_VERDICT, "could not start libcurl");
    else if ((assistant->discuss = chat_open(workspace, "discuss", FALSE, error)) != NULL &&
             (assistant->build = chat_open(workspace, "build", TRUE, error)) != NULL)
        return TRUE;
    assistant_close(workspace);
    return FALSE;
}

void
assistant_close(Workspace *workspace)
{
    g_clear_pointer(&workspace->assistant->discuss, chat_close);
    g_clear_pointer(&workspace->assistant->build, chat_close);
    g_clear_pointer(&workspace->assistant, g_free);
}

static Chat *
find_chat(const Workspace *workspace, const json_t *arguments, GError **error)
{
    if (member_equals(arguments, "chat", workspace->assistant->discuss->name))
        return workspace->assistant->discuss;
    if (member_equals(arguments, "chat", workspace->assistant->build->name))
        return workspace->assistant->build;
    return status_fail_null(error, STATUS_BAD_INPUT, "\"chat\" must be \"discuss\" or \"build\"");
}

static API_HANDLER(api_chat)
{
    Chat *chat = find_chat(workspace, arguments, error);

    return chat != NULL ? view_chat(chat, error) : NULL;
}

static API_HANDLER(api_say)
{
    Chat *chat = find_chat(workspace, arguments, error);
    const char *message = member_text(arguments, "message");
    g_auto(Endpoint) endpoint = {0};
    g_autoptr(json_t) settings =
        chat != NULL ? settings_load(workspace->store, &endpoint, error) : NULL;
    g_autoptr(json_t) entry =
        json_pack("{s:s, s:o}", "kind", "user", "text", endpoint_censor(&endpoint, message, FALSE));

    if (settings == NULL)
        return NULL;
    if (message[strspn(message, " \t\r\n")] == '\0')
        return status_fail_null(error, STATUS_BAD_INPUT, "the message is empty");
    return view_add_context(workspace, entry, arguments, error) &&
                   chat_say(chat, g_steal_pointer(&entry), turn_answer, error)
               ? json_object()
               : NULL;
}

static API_HANDLER(api_withdraw)
{
    Chat *chat = find_chat(workspace, arguments, error);

    return chat != NULL && chat_withdraw(chat, member_number(arguments, "number"), error)
               ? json_object()
               : NULL;
}

static API_HANDLER(api_stop)
{
    Chat *chat = find_chat(workspace, arguments, error);

    if (chat == NULL)
        return NULL;
    chat_stop(chat);
    return json_object();
}

static API_HANDLER(api_clear)
{
    g_autoptr(json_t) view = api_chat(workspace, arguments, error);
    const json_t *drafts = json_object_get(view, "drafts");
    const json_t *newest = json_array_get(drafts, json_array_size(drafts) - 1);

    if (newest != NULL && member_text(newest, "scenario") == NULL &&
        !member_is_true(arguments, "discard"))
        return status_fail_null(error, STATUS_BAD_INPUT, "the scenario is not saved");
    return view != NULL && chat_clear(find_chat(workspace, arguments, NULL), error) ? json_object()
                                                                                    : NULL;
}

static API_HANDLER(api_call_details)
{
    Chat *chat = find_chat(workspace, arguments, error);
    g_autoptr(json_t) copy = chat != NULL ? chat_copy(chat) : NULL;
    const json_t *entry =
        json_array_get(json_object_get(copy, "entries"), (gsize) member_number(arguments, "entry"));

    if (member_equals(entry, "kind", "call"))
        return members_copy(json_object(), entry, NAMES("arguments", "result"));
    return chat != NULL ? status_fail_null(error, STATUS_BAD_INPUT, "that entry is not a call")
                        : NULL;
}

static API_HANDLER(api_try)
{
    g_autoptr(json_t) copy = chat_copy(workspace->assistant->build);
    const json_t *draft =
        json_array_get(json_object_get(copy, "drafts"), (gsize) member_number(arguments, "draft"));

    if (member_text(draft, "text") == NULL)
        return status_fail_null(error, STATUS_BAD_INPUT, "there is no such draft");
    turn_try_draft(workspace->assistant->build, member_text(draft, "text"));
    return json_object();
}

/* clang-format off */
#define CHAT {"chat", JSON_STRING, TRUE, "\"discuss\" or \"build\""}

static const ApiOperation chat_operations[] = {
    {"chat", "Give a conversation as it stands", ARGUMENTS(CHAT), FALSE, api_chat},
    {"chat_say", "Send a message or, during a turn, queue it",
     ARGUMENTS(CHAT, {"message", JSON_STRING, TRUE, "What the user typed"},
               {"run", JSON_INTEGER, FALSE, "The finished run that they are looking at"},
               {"step", JSON_INTEGER, FALSE, "The step of it that is on show"},
               {"other_run", JSON_INTEGER, FALSE, "A run that it is compared with"},
               {"handle", JSON_INTEGER, FALSE, "Or the open run"},
               {"job", JSON_INTEGER, FALSE, "Or the job"},
               {"scenario", JSON_STRING, FALSE, "Or the id of the scenario"},
               {"text", JSON_STRING, FALSE, "And its text as they see it"}), FALSE, api_say},
    {"chat_withdraw", "Take a message out of the queue",
     ARGUMENTS(CHAT, {"number", JSON_INTEGER, TRUE, "The message's number"}), FALSE, api_withdraw},
    {"chat_stop", "End the turn that is under way", ARGUMENTS(CHAT), FALSE, api_stop},
    {"chat_clear", "Forget a conversation and its drafts",
     ARGUMENTS(CHAT, {"discard", JSON_TRUE, FALSE, "Even if the newest draft is not saved"}),
     FALSE, api_clear},
    {"chat_call", "Give the arguments and the result of a model's call",
     ARGUMENTS(CHAT, {"entry", JSON_INTEGER, TRUE, "Its place among the entries, from 0"}),
     FALSE, api_call_details},
    {"chat_try", "Run one of the drafts that \"build\" has made",
     ARGUMENTS({"draft", JSON_INTEGER, TRUE, "Its place among them, from 0"}), FALSE, api_try},
    {0}};
/* clang-format on */

const ApiOperation *
assistant_find(const char *name)
{
    return api_find_in(chat_operations, name) ?: api_find_in(settings_operations, name);
}

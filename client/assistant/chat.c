#include "assistant/chat.h"

#include "assistant/files.h"
#include "tools/fit.h"

#define MAX_QUEUED 20
#define MAX_BYTES (8 << 20)

#define LOCK(chat) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(chat)->mutex)

static json_t *
list(const Chat *chat, const char *name)
{
    return json_object_get(chat->state, name);
}

static json_t *
empty_state(void)
{
    return json_pack("{s:b, s:i, s:[], s:[], s:[]}", "busy", 0, "said", 0, "entries", "queue",
                     "drafts");
}

/* Called with the mutex held. */
static void
keep(Chat *chat)
{
    g_autoptr(GError) error = NULL;

    g_clear_pointer(&chat->trouble, g_free);
    if (!files_write(chat->workspace->store, chat->name, chat->state, &error))
        chat->trouble = g_utf8_make_valid(error->message, -1);
    workspace_announce(chat->workspace, TOPIC_CHAT);
}

void
chat_keep(Chat *chat)
{
    LOCK(chat);
    keep(chat);
}

/* Replaces an item of the list by a copy with these members, which it takes over. */
static void
amend(json_t *items, gsize place, json_t *members)
{
    json_t *copy = json_copy(json_array_get(items, place));

    json_object_update_new(copy, members);
    json_array_set_new(items, place, copy);
}

void
chat_give_up(Chat *chat, const char *why)
{
    LOCK(chat);
    json_t *entries = list(chat, "entries");

    json_foreach(entry, entries)
        if (member_equals(entry, "kind", "call") && member_text(entry, "result") == NULL)
            amend(entries, entry_index, json_pack("{s:s, s:[]}", "state", "stopped", "outcome"));
    json_array_append_new(entries, json_pack("{s:s, s:s}", "kind", "notice", "text", why));
}

Chat *
chat_open(Workspace *workspace, const char *name, gboolean builds, GError **error)
{
    json_t *state = files_read(workspace->store, name, empty_state(), error);

    if (state == NULL)
        return NULL;

    Chat *chat = g_new(Chat, 1);

    *chat = (Chat){.workspace = workspace, .name = name, .builds = builds, .state = state};
    g_mutex_init(&chat->mutex);
    if (member_is_true(state, "busy"))
        chat_give_up(chat, CHAT_CLOSED);
    json_object_set_new(state, "busy", json_false());
    return chat;
}

void
chat_close(Chat *chat)
{
    chat_stop(chat);
    if (chat->thread != NULL)
        g_thread_join(chat->thread);
    g_mutex_clear(&chat->mutex);
    json_decref(chat->state);
    g_free(chat->trouble);
    g_free(chat);
}

static void
begin_turn(Chat *chat)
{
    g_atomic_int_set(&chat->stopping, FALSE);
    json_object_set_new(chat->state, "busy", json_true());
    json_array_extend(list(chat, "entries"), list(chat, "queue"));
    json_array_clear(list(chat, "queue"));
}

gboolean
chat_say(Chat *chat, json_t *entry, GThreadFunc answer, GError **error)
{
    g_autoptr(json_t) message = entry;
    LOCK(chat);
    json_int_t number = member_number(chat->state, "said") + 1;

    if (json_array_size(list(chat, "queue")) >= MAX_QUEUED)
        return status_fail(error, STATUS_BAD_INPUT, "%d messages are waiting already", MAX_QUEUED);
    if (fit_measure(chat->state) > MAX_BYTES)
        return status_fail(error, STATUS_BAD_INPUT,
                           "this conversation has reached 8 MB; start a new one");
    json_object_set_new(message, "number", json_integer(number));
    json_object_set_new(chat->state, "said", json_integer(number));
    json_array_append(list(chat, "queue"), message);
    if (!member_is_true(chat->state, "busy"))
    {
        /* The last thread has been told to end, and needs the mutex no more. */
        if (chat->thread != NULL)
            g_thread_join(chat->thread);
        begin_turn(chat);
        chat->thread = g_thread_new("assistant", answer, chat);
    }
    keep(chat);
    return TRUE;
}

gboolean
chat_next_turn(Chat *chat)
{
    LOCK(chat);
    gboolean more =
        json_array_size(list(chat, "queue")) > 0 && !workspace_is_closing(chat->workspace);

    if (more)
        begin_turn(chat);
    else
        json_object_set_new(chat->state, "busy", json_false());
    keep(chat);
    return more;
}

gboolean
chat_withdraw(Chat *chat, json_int_t number, GError **error)
{
    LOCK(chat);

    json_foreach(message, list(chat, "queue"))
        if (member_number(message, "number") == number)
        {
            json_array_remove(list(chat, "queue"), message_index);
            keep(chat);
            return TRUE;
        }
    return status_fail(error, STATUS_BAD_INPUT, "that message is no longer waiting");
}

void
chat_stop(Chat *chat)
{
    LOCK(chat);
    g_atomic_int_set(&chat->stopping, TRUE);
}

gboolean
chat_clear(Chat *chat, GError **error)
{
    LOCK(chat);

    if (member_is_true(chat->state, "busy"))
        return status_fail(error, STATUS_BAD_INPUT, "the assistant is answering; stop it first");
    json_object_update_new(chat->state, empty_state());
    keep(chat);
    return TRUE;
}

json_t *
chat_copy(Chat *chat)
{
    LOCK(chat);

    return json_pack("{s:b, s:o, s:o, s:o, s:s?}", "busy", member_is_true(chat->state, "busy"),
                     "entries", json_copy(list(chat, "entries")), "queue",
                     json_copy(list(chat, "queue")), "drafts", json_copy(list(chat, "drafts")),
                     "trouble", chat->trouble);
}

void
chat_put(Chat *chat, gsize place, json_t *entry)
{
    LOCK(chat);
    json_t *entries = list(chat, "entries");

    if (place < json_array_size(entries))
        json_array_set_new(entries, place, entry);
    else
        json_array_append_new(entries, entry);
    workspace_announce(chat->workspace, TOPIC_CHAT);
}

void
chat_add_draft(Chat *chat, const char *text)
{
    LOCK(chat);
    json_t *drafts = list(chat, "drafts");

    if (chat->builds &&
        !member_equals(json_array_get(drafts, json_array_size(drafts) - 1), "text", text))
        json_array_append_new(drafts, json_pack("{s:s}", "text", text));
}

void
chat_note_trial(Chat *chat, const char *text, const json_t *call)
{
    LOCK(chat);
    json_t *drafts = list(chat, "drafts");

    json_foreach(draft, drafts)
        if (member_equals(draft, "text", text))
            json_array_set_new(
                drafts, draft_index,
                members_copy(json_pack("{s:s}", "text", text), call, NAMES("run", "outcome")));
}

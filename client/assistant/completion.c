/*
 * In the published format each server-sent event is a chunk with a "delta", a call's pieces share
 * an "index", the last chunk has a "finish_reason", and "[DONE]" follows.  Compatible servers keep
 * to it loosely; docs/assistant.md lists how.  So nothing here asks which server it is.  Whether
 * there are calls is told by the calls and not by the finish reason, and a call is only ever made
 * once its completion is known to be whole.
 */
#include "assistant/completion.h"

#include <string.h>

#include "status.h"

#define MAX_COMPLETION_BYTES (1 << 20)
#define MAX_EVENT_BYTES (4 << 20)
#define MAX_PASSAGES 500
#define NO_INDEX (-1)
#define THINK "<think>"
#define END_THINK "</think>"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static void
passage_free(gpointer data)
{
    Passage *passage = data;

    g_string_free(passage->text, TRUE);
    g_free(passage->id);
    g_free(passage->name);
    g_free(passage);
}

Completion *
completion_new(void)
{
    Completion *completion = g_new(Completion, 1);

    *completion = (Completion){.passages = g_ptr_array_new_with_free_func(passage_free),
                               .line = g_string_new(NULL),
                               .event = g_string_new(NULL),
                               .other = g_string_new(NULL),
                               .refusal = g_string_new(NULL)};
    return completion;
}

void
completion_free(Completion *completion)
{
    g_ptr_array_unref(completion->passages);
    g_string_free(completion->line, TRUE);
    g_string_free(completion->event, TRUE);
    g_string_free(completion->other, TRUE);
    g_string_free(completion->refusal, TRUE);
    g_free(completion->finish_reason);
    g_clear_error(&completion->failure);
    g_free(completion);
}

/* Servers send "" and null alike for a member that has no news. */
static const char *
news(const json_t *object, const char *name)
{
    const char *text = member_text(object, name);

    return text != NULL && text[0] != '\0' ? text : NULL;
}

static void
grow(Completion *completion, GString *text, const char *piece)
{
    if (piece == NULL)
        return;
    g_string_append(text, piece);
    completion->size += strlen(piece);
}

static Passage *
add_passage(Completion *completion, PassageKind kind)
{
    Passage *passage = g_new(Passage, 1);

    *passage = (Passage){.kind = kind, .text = g_string_new(NULL)};
    g_ptr_array_add(completion->passages, passage);
    completion->size++;
    return passage;
}

static Passage *
last_passage(Completion *completion, PassageKind kind)
{
    Passage *last = completion->passages->len > 0
                        ? completion->passages->pdata[completion->passages->len - 1]
                        : NULL;

    return last != NULL && last->kind == kind ? last : add_passage(completion, kind);
}

/* A server that does not parse reasoning leaves it at the start of the text, between tags. */
static void
take_text(Completion *completion, const char *piece)
{
    Passage *passage =
        last_passage(completion, completion->thinking ? PASSAGE_REASONING : PASSAGE_TEXT);
    gsize searched = passage->text->len - MIN(passage->text->len, strlen(END_THINK));

    grow(completion, passage->text, piece);
    if (!completion->thinking && completion->passages->len == 1 &&
        g_str_has_prefix(passage->text->str, THINK))
    {
        g_string_erase(passage->text, 0, strlen(THINK));
        passage->kind = PASSAGE_REASONING;
        completion->thinking = TRUE;
        searched = 0;
    }

    const char *end =
        completion->thinking ? strstr(passage->text->str + searched, END_THINK) : NULL;

    if (end == NULL)
        return;
    completion->thinking = FALSE;
    g_string_append(add_passage(completion, PASSAGE_TEXT)->text, end + strlen(END_THINK));
    g_string_truncate(passage->text, (gsize) (end - passage->text->str));
}

/* Some servers give every call the same index, or none, and some give no id. */
static gboolean
begins_another(const Passage *call, const char *id, const char *name, const char *arguments)
{
    if (id != NULL && call->id != NULL && !g_str_equal(id, call->id))
        return TRUE;
    if (name == NULL || call->name == NULL)
        return FALSE;

    g_autoptr(json_t) whole = arguments != NULL ? json_loads(call->text->str, 0, NULL) : NULL;

    return whole != NULL || !g_str_equal(name, call->name);
}

static void
take_call(Completion *completion, const json_t *piece)
{
    const json_t *function = json_object_get(piece, "function");
    const json_t *given = json_object_get(function, "arguments");
    g_autofree char *arguments = json_is_object(given) ? json_dumps(given, JSON_COMPACT)
                                                       : g_strdup(news(function, "arguments"));
    const char *id = news(piece, "id");
    const char *name = news(function, "name");
    json_int_t index =
        json_is_integer(json_object_get(piece, "index")) ? member_number(piece, "index") : NO_INDEX;
    Passage *call = NULL;

    ptr_array_foreach(Passage, passage, completion->passages)
        if (passage->kind == PASSAGE_CALL && (index == NO_INDEX || passage->index == index))
            call = passage;
    if (call == NULL || begins_another(call, id, name, arguments))
    {
        call = add_passage(completion, PASSAGE_CALL);
        call->index = index;
    }
    if (call->id == NULL)
        call->id = g_strdup(id);
    if (call->name == NULL)
        call->name = g_strdup(name);
    grow(completion, call->text, arguments);
}

static void
take_choice(Completion *completion, const json_t *choice)
{
    const json_t *delta = json_object_get(choice, completion->streaming ? "delta" : "message");
    const char *field = news(delta, "reasoning_content") ? "reasoning_content" : "reasoning";

    if (news(delta, field) != NULL)
    {
        Passage *passage = last_passage(completion, PASSAGE_REASONING);

        passage->field = field;
        grow(completion, passage->text, news(delta, field));
    }
    if (news(delta, "content") != NULL)
        take_text(completion, news(delta, "content"));
    grow(completion, completion->refusal, news(delta, "refusal"));
    json_foreach(piece, json_object_get(delta, "tool_calls"))
        if (completion->passages->len <= MAX_PASSAGES)
            take_call(completion, piece);
    if (news(choice, "finish_reason") != NULL)
    {
        g_free(completion->finish_reason);
        completion->finish_reason = g_strdup(news(choice, "finish_reason"));
    }
}

char *
completion_error_text(const json_t *answer)
{
    const json_t *inner = json_object_get(answer, "error");
    const json_t *cause = inner != NULL ? inner : answer;
    const char *text = json_is_string(cause) ? json_string_value(cause) : news(cause, "message");

    return text != NULL ? g_strdup(text) : json_dumps(cause, JSON_ENCODE_ANY);
}

static json_t *
parse(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return json_loads(valid, JSON_ALLOW_NUL, NULL);
}

static void
take_error(Completion *completion, const char *text)
{
    g_autoptr(json_t) answer = parse(text);
    g_autofree char *cause = answer != NULL ? completion_error_text(answer) : g_strdup(text);

    status_fail(&completion->failure, STATUS_NO_VERDICT, "the endpoint reported an error: %s",
                cause);
}

/* Returns FALSE if it is not JSON. */
static gboolean
take_chunk(Completion *completion, const char *text)
{
    g_autoptr(json_t) chunk = parse(text);
    const json_t *failure = json_object_get(chunk, "error");

    if (failure != NULL && !json_is_null(failure))
        take_error(completion, text);
    json_foreach(choice, json_object_get(chunk, "choices"))
        if (member_number(choice, "index") == 0)
            take_choice(completion, choice);
    return chunk != NULL;
}

/* Returns FALSE if its data cannot be read. */
static gboolean
end_event(Completion *completion)
{
    g_autofree char *data = g_strstrip(g_strdup(completion->event->str));

    g_string_truncate(completion->event, 0);
    completion->done = g_str_equal(data, "[DONE]");
    return completion->done || data[0] == '\0' || take_chunk(completion, data);
}

static void
end_line(Completion *completion)
{
    const char *line = completion->line->str;

    if (g_str_has_prefix(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    if (line[0] == '\0' && !end_event(completion))
        status_fail(&completion->failure, STATUS_NO_VERDICT,
                    "the endpoint's stream has an event that is not JSON");
    else if (g_str_has_prefix(line, "data:"))
    {
        completion->streaming = TRUE;
        g_string_append_printf(completion->event, "%s\n", line + strlen("data:"));
    }
    else if (g_str_has_prefix(line, "error:"))
        take_error(completion, line + strlen("error:"));
    else if (line[0] != ':' && (!completion->streaming || line[0] == '{'))
        g_string_append(completion->other, line);
    g_string_truncate(completion->line, 0);
}

static gboolean
wants_more(const Completion *completion)
{
    return !completion->done && completion->failure == NULL;
}

gboolean
completion_feed(Completion *completion, const char *bytes, gsize count)
{
    for (const char *byte = bytes; byte < bytes + count && wants_more(completion); byte++)
    {
        if (*byte == '\r' || (*byte == '\n' && !completion->after_return))
            end_line(completion);
        else if (*byte != '\n')
            g_string_append_c(completion->line, *byte);
        completion->after_return = *byte == '\r';
    }
    if (wants_more(completion) &&
        (completion->size > MAX_COMPLETION_BYTES || completion->passages->len > MAX_PASSAGES ||
         completion->line->len + completion->event->len + completion->other->len > MAX_EVENT_BYTES))
        status_fail(&completion->failure, STATUS_NO_VERDICT,
                    "the answer went on past 1 MB or %d parts, so it was cut off", MAX_PASSAGES);
    return wants_more(completion);
}

static gboolean
says_something(const Completion *completion)
{
    ptr_array_foreach(const Passage, passage, completion->passages)
        if (passage->kind == PASSAGE_CALL ||
            (passage->kind == PASSAGE_TEXT &&
             strspn(passage->text->str, " \t\r\n") < passage->text->len))
            return TRUE;
    return FALSE;
}

/* NULL if nothing is wrong. */
static const char *
find_flaw(const Completion *completion)
{
    if (!completion->done && completion->finish_reason == NULL)
        return completion->streaming ? "the endpoint's stream was cut before the answer ended"
                                     : "the endpoint's answer is not a chat completion; a base URL "
                                       "usually ends in /v1";
    if (g_strcmp0(completion->finish_reason, "length") == 0)
        return "the answer was cut off at the limit on tokens, or at the end of the model's "
               "context";
    if (g_strcmp0(completion->finish_reason, "content_filter") == 0)
        return "the endpoint's content filter withheld the answer";
    if (g_strcmp0(completion->finish_reason, "error") == 0)
        return "the endpoint ended the answer with an error";
    return says_something(completion) ? NULL : "the model gave an empty answer";
}

/* The last event may lack its blank line.  What is in no event may be an error, or all at once. */
gboolean
completion_end(Completion *completion, GError **error)
{
    if (wants_more(completion) && completion->line->len > 0)
        end_line(completion);
    if (wants_more(completion))
        end_event(completion);
    if (wants_more(completion))
        take_chunk(completion, completion->other->str);
    if (completion->failure != NULL)
        return status_fail(error, STATUS_NO_VERDICT, "%s", completion->failure->message);
    if (completion->refusal->len > 0)
        return status_fail(error, STATUS_NO_VERDICT, "the model refused: %s",
                           completion->refusal->str);

    const char *flaw = find_flaw(completion);

    return flaw == NULL || status_fail(error, STATUS_NO_VERDICT, "%s", flaw);
}

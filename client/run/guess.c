#include "run/guess.h"

#include "run/claims.h"

#include <string.h>

#include "containers.h"

static const struct
{
    const char *pattern;
    Guess guess;
} words[] = {
    {"^(o|ok)$", {GUESS_OK, ""}},
    {"^(w|waits?|blocks?)$", {GUESS_BLOCKS, ""}},
    {"^(e|error|fails?)$", {GUESS_ERROR, ""}},
    {"^(d|deadlocks?)$", {GUESS_ERROR, SQLSTATE_DEADLOCK}},
};

static gboolean
matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

gboolean
guess_parse(const char *text, Guess *guess)
{
    for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
        if (matches(words[i].pattern, text))
        {
            *guess = words[i].guess;
            return TRUE;
        }
    if (*text == '=')
        *guess = (Guess){GUESS_VALUE, text + 1 + strspn(text + 1, " \t")};
    else if (matches("^(e|error)\\s+([0-9a-z]{5}|[0-9]{4})$", text))
    {
        const char *rest = text + strcspn(text, " \t");

        *guess = (Guess){GUESS_ERROR, rest + strspn(rest, " \t")};
    }
    else
        return FALSE;
    return TRUE;
}

GPtrArray *
guess_answers(const TraceStep *step)
{
    const Result *result = step->reply != NULL ? reply_result(step->reply) : NULL;
    GPtrArray *answers = g_ptr_array_new_with_free_func(g_free);

    if (result == NULL || result->rows->len == 0 || result->columns->len == 0)
        return answers;

    const char *value = result_value(result, 0, 0);
    guint type = g_array_index(result->types, guint, 0);

    g_ptr_array_add(answers, g_strdup(value != NULL ? value : "null"));
    if (value != NULL && type == TYPE_BOOLEAN)
        g_ptr_array_add(answers, g_strdup(*value == 't' ? "true" : "false"));
    else if (value != NULL && type == TYPE_NUMERIC && strchr(value, '.') != NULL)
    {
        gsize length = strlen(value);

        while (value[length - 1] == '0')
            length--;
        g_ptr_array_add(answers, g_strndup(value, length - (value[length - 1] == '.')));
    }
    else if (value != NULL && value_literal_type(value) == TYPE_UNKNOWN)
        g_ptr_array_add(answers, g_strdup_printf("'%s'", value));
    return answers;
}

static gboolean
returns_first(const TraceStep *step, const char *expected)
{
    g_autoptr(GPtrArray) answers = guess_answers(step);

    ptr_array_foreach(const char, answer, answers)
        if (g_ascii_strcasecmp(answer, expected) == 0)
            return TRUE;
    return FALSE;
}

gboolean
guess_is_right(const Guess *guess, const TraceStep *step)
{
    const Reply *reply = step->reply;

    if (guess->kind == GUESS_BLOCKS)
        return step->blocked;
    if (reply == NULL)
        return FALSE;
    if (guess->kind == GUESS_VALUE)
        return returns_first(step, guess->detail);
    if (guess->kind == GUESS_OK || reply->sqlstate == NULL)
        return guess->kind == GUESS_OK && reply->sqlstate == NULL;

    g_autofree char *code = g_ascii_strup(guess->detail, -1);

    return *code == '\0' || claims_name_error(code, reply);
}

#include "run/guess.h"

#include <string.h>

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
    else if (matches("^(e|error)\\s+[0-9a-z]{5}$", text))
        *guess = (Guess){GUESS_ERROR, text + strlen(text) - SQLSTATE_LENGTH};
    else
        return FALSE;
    return TRUE;
}

static gboolean
returns_first(const Result *result, const char *expected)
{
    if (result == NULL || result->rows->len == 0 || result->columns->len == 0)
        return FALSE;

    const char *value = result_value(result, 0, 0);

    return value != NULL ? g_str_equal(value, expected) : g_ascii_strcasecmp(expected, "null") == 0;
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
        return returns_first(reply_result(reply), guess->detail);
    if (guess->kind == GUESS_OK || reply->sqlstate == NULL)
        return guess->kind == GUESS_OK && reply->sqlstate == NULL;
    return *guess->detail == '\0' || g_ascii_strcasecmp(guess->detail, reply->sqlstate) == 0;
}

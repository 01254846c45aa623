#include "sql/token.h"

#include <string.h>

#include "sql/split.h"

static const char *
skip_word(const char *text, gboolean with_dollars)
{
    while (g_ascii_isalnum(*text) || *text == '_' || (guchar) *text >= 0x80 ||
           (with_dollars && *text == '$'))
        text++;
    return text;
}

static const char *
skip_quoted(const char *text, gboolean with_escapes)
{
    char quote = *text++;

    for (; *text != '\0'; text++)
    {
        if ((with_escapes && *text == '\\' && text[1] != '\0') ||
            (*text == quote && text[1] == quote))
            text++;
        else if (*text == quote)
            return text + 1;
    }
    return text;
}

/* Or a parameter, such as $1. */
static const char *
skip_dollar_quoted(const char *text)
{
    const char *end = skip_word(text + 1, FALSE);

    if (*end != '$' || g_ascii_isdigit(text[1]))
        return end;

    g_autofree char *tag = g_strndup(text, end + 1 - text);
    const char *close = strstr(end + 1, tag);

    return close != NULL ? close + strlen(tag) : end + strlen(end);
}

Token
token_next(const char *text)
{
    const char *start = split_skip_space(text);

    if (*start == '\'' || *start == '"')
        return (Token){start, skip_quoted(start, FALSE)};
    if (g_ascii_tolower(*start) == 'e' && start[1] == '\'')
        return (Token){start, skip_quoted(start + 1, TRUE)};
    if (*start == '$')
        return (Token){start, skip_dollar_quoted(start)};

    const char *end = skip_word(start + (*start == ':'), TRUE);

    return (Token){start, end == start && *end != '\0' ? end + 1 : end};
}

static gboolean
spells(Token token, const char *word, gsize length)
{
    return (gsize) (token.end - token.start) == length &&
           g_ascii_strncasecmp(token.start, word, length) == 0;
}

gboolean
token_is(Token token, const char *word)
{
    return spells(token, word, strlen(word));
}

gboolean
token_starts(Token token, const char *words)
{
    for (gsize length; spells(token, words, length = strcspn(words, " ")); words += length + 1)
    {
        if (words[length] == '\0')
            return TRUE;
        token = token_next(token.end);
    }
    return FALSE;
}

Token
token_close(Token token)
{
    for (int depth = *token.start == '('; depth > 0 && *token.start != '\0';)
    {
        token = token_next(token.end);
        depth += (*token.start == '(') - (*token.start == ')');
    }
    return token;
}

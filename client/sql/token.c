#include "sql/token.h"

#include <string.h>

#include "sql/dialect.h"
#include "sql/mysql_lexer.h"
#include "sql/split.h"

/* Deeper than any real SQL nests its quotes. */
#define MAX_QUOTE_DEPTH 8

/* Longer than any engine lets a name be. */
#define MAX_NAME_BYTES 256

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

    if (dialect_now() == DIALECT_MYSQL)
    {
        const char *close = mysql_lexer_skip_token(start);

        return (Token){start, close != NULL ? close : start + strlen(start)};
    }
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
token_is_comment(Token token)
{
    return token.start[0] == '/' && token.start[1] == '*';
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
token_find(Token token, const char *word)
{
    while (*token.start != '\0' && !token_is(token, word))
        token = token_next(token.end);
    return token;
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

/* A name such as "T-1" is several tokens. */
static gboolean
spells_name(Token token, const char *name)
{
    token.start += *token.start == ':';
    for (Token part = token_next(name); *part.start != '\0'; part = token_next(part.end))
    {
        if (!spells(token, part.start, part.end - part.start))
            return FALSE;
        token = token_next(token.end);
    }
    return TRUE;
}

/* A new copy of what is between the token's quotes; NULL if it has none. */
static char *
unquote(Token token)
{
    gboolean dollars = *token.start == '$' && dialect_now() == DIALECT_POSTGRES;
    const char *open = dollars ? skip_word(token.start + 1, FALSE)
                               : token.start + (g_ascii_tolower(*token.start) == 'e');
    gssize length = token.end - (open + 1) - (dollars ? open + 1 - token.start : 1);

    return length > 0 && (dollars || *open == '\'' || *open == '"' || *open == '`')
               ? g_strndup(open + 1, length)
               : NULL;
}

static gboolean
has_name(const char *sql, const char *name, int depth)
{
    for (Token token = token_next(sql); *token.start != '\0'; token = token_next(token.end))
    {
        g_autofree char *inside = depth > 0 ? unquote(token) : NULL;

        if (spells_name(token, name) || (inside != NULL && has_name(inside, name, depth - 1)))
            return TRUE;
    }
    return FALSE;
}

gboolean
token_has_name(const char *sql, const char *name)
{
    return has_name(sql, name, MAX_QUOTE_DEPTH);
}

static void
add_names(const char *sql, json_t *names, int depth)
{
    for (Token token = token_next(sql); *token.start != '\0'; token = token_next(token.end))
    {
        g_autofree char *inside = unquote(token);
        g_autoptr(GString) name = inside != NULL
                                      ? g_string_new(inside)
                                      : g_string_new_len(token.start, token.end - token.start);

        g_string_replace(name, "\"\"", "\"", 0);
        if (name->len <= MAX_NAME_BYTES)
            json_object_set_new(names, g_string_ascii_down(name)->str, json_true());
        if (inside != NULL && depth > 0)
            add_names(inside, names, depth - 1);
    }
}

void
token_add_names(const char *sql, json_t *names)
{
    add_names(sql, names, MAX_QUOTE_DEPTH);
}

const char *
token_last_comment(const char *sql)
{
    const char *comment = NULL;

    while (*sql != '\0')
    {
        const char *next = split_skip_blank(sql);

        comment = next != NULL && (*sql == '-' || *sql == '#') ? sql : comment;
        sql = next != NULL ? next : token_next(sql).end;
    }
    return comment;
}

gboolean
token_ends_in_comment(const char *sql)
{
    const char *comment = token_last_comment(sql);

    return comment != NULL && strchr(comment, '\n') == NULL;
}

char *
token_drop_commands(const char *sql)
{
    GString *out = g_string_new(NULL);

    while (*sql != '\0')
    {
        Token token = token_next(sql);
        gboolean is_command = *token.start == '\\';

        g_string_append_len(out, sql, (is_command ? token.start : token.end) - sql);
        sql = is_command ? token.start + strcspn(token.start, "\n") : token.end;
    }
    return g_string_free(out, FALSE);
}

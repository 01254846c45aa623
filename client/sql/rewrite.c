#include "sql/rewrite.h"

static gboolean
ends_statement(Token token)
{
    return *token.start == '\0' || *token.start == ';';
}

/* What follows the value that starts here: a literal, a parameter or a variable.  Else NULL. */
static const char *
skip_value(Token token)
{
    if (*token.start == '-' && g_ascii_isdigit(*token.end))
        token = token_next(token.end);
    if (g_ascii_isdigit(*token.start) && *token.end == '.')
        return g_ascii_isdigit(token.end[1]) ? token_next(token.end + 1).end : token.end + 1;
    return g_ascii_isdigit(*token.start) || token.end[-1] == '\'' || *token.start == '$' ||
                   (*token.start == ':' && token.end > token.start + 1) ||
                   token_is(token, "true") || token_is(token, "false")
               ? token.end
               : NULL;
}

gboolean
rewrite_same_but_for_values(const char *a, const char *b)
{
    Token first = token_next(a);
    Token second = token_next(b);

    while (*first.start != '\0' && *second.start != '\0')
    {
        g_autofree char *word = g_strndup(second.start, second.end - second.start);
        gboolean are_values = skip_value(first) != NULL && skip_value(second) != NULL;

        if (!are_values && !token_is(first, word))
            return FALSE;
        first = token_next(are_values ? skip_value(first) : first.end);
        second = token_next(are_values ? skip_value(second) : second.end);
    }
    return ends_statement(first) && ends_statement(second) &&
           *token_next(first.end).start == '\0' && *token_next(second.end).start == '\0';
}

GArray *
rewrite_find_rows(const char *statement)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Token));
    Token token = token_next(statement);

    if (!token_is(token, "insert"))
        return rows;
    while (!ends_statement(token) && !token_starts(token, "values ("))
        token = token_next(token_close(token).end);
    while (token_is(token, "values") || *token.start == ',')
    {
        Token open = token_next(token.end);
        Token row = {open.start, token_close(open).end};

        g_array_append_val(rows, row);
        token = token_next(row.end);
    }
    return rows;
}

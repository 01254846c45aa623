#include "sql/literal.h"

#include <string.h>

static gboolean
is_name(Token token)
{
    return *token.start == '"' || *token.start == '_' || (guchar) *token.start >= 0x80 ||
           (g_ascii_isalpha(*token.start) && token.start[1] != '\'');
}

/* Not a piece of 1.5 or of -1. */
static gboolean
is_literal(Token previous, Token token)
{
    const char *digits = token.start + (*token.start == '$');

    return *token.start == '\'' ||
           (digits < token.end && digits + strspn(digits, "0123456789") == token.end &&
            *token.end != '.' && !token_is(previous, ".") && !token_is(previous, "-"));
}

/* Adds the names in the brackets that follow "INTO table", if there are any. */
static void
add_columns(GArray *columns, Token token)
{
    while (*token.start != '\0' && *token.start != '(' && !token_is(token, "values") &&
           !token_is(token, "select"))
        token = token_next(token.end);
    while (*token.start == '(' || *token.start == ',')
    {
        token = token_next(token.end);
        g_array_append_val(columns, token);
        token = token_next(token.end);
    }
}

/* Does a value after these two tokens still belong to the column before them? */
static gboolean
keeps_column(Token previous, Token token, gboolean in_list)
{
    return token_is(token, "=") || token_is(token, "in") || *token.start == '(' ||
           *token.start == ':' || *previous.start == ':' || is_literal(previous, token) ||
           (in_list && *token.start == ',');
}

GArray *
literals_find(const char *sql)
{
    GArray *literals = g_array_new(FALSE, FALSE, sizeof(Literal));
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(Token));
    const Token none = {"", ""};
    Token previous = none;
    Token column = none;
    gboolean compares = FALSE;
    gboolean in_list = FALSE;
    int depth = 0;
    int values_depth = -1; /* of the brackets around each row of an INSERT */
    guint place = 0;

    for (Token token = token_next(sql); *token.start != '\0';
         previous = token, token = token_next(token.end))
    {
        depth += (*token.start == '(' || *token.start == '[') -
                 (*token.start == ')' || *token.start == ']');
        if (token_is(token, "into"))
            add_columns(g_array_set_size(columns, 0), token);
        else if (token_is(token, "values"))
            values_depth = depth + 1;
        else if (depth == values_depth && (*token.start == '(' || *token.start == ','))
            place = *token.start == ',' ? place + 1 : 0;
        else if (depth < values_depth && *token.start != ')' && *token.start != ',')
            values_depth = -1;

        if (is_literal(previous, token))
        {
            Literal literal = {token, depth == values_depth && place < columns->len
                                          ? g_array_index(columns, Token, place)
                                      : compares ? column
                                                 : none};

            g_array_append_val(literals, literal);
        }
        if (keeps_column(previous, token, in_list))
        {
            in_list |= token_is(token, "in");
            compares |= in_list || token_is(token, "=");
            continue;
        }
        column = is_name(token) && !token_is(token, "not") ? token : none;
        compares = in_list = FALSE;
    }
    return literals;
}

char *
literal_unquote(Token token)
{
    const char quote[] = {*token.start, '\0'};
    const char doubled[] = {*token.start, *token.start, '\0'};
    gssize length = token.end - token.start;

    if (length < 2 || (*quote != '"' && *quote != '\''))
        return g_strndup(token.start, length);

    GString *text = g_string_new_len(token.start + 1, length - 2);

    g_string_replace(text, doubled, quote, 0);
    return g_string_free(text, FALSE);
}

/*
 * The parser names the first and the last place inside each part.  Between the two, parentheses
 * show how much further to the left it begins.  After the last, only reserved words and the like
 * can still belong to it, so it ends at the first token that must belong to something else.
 */
#include "sql/outline.h"

#include "sql/split.h"

static const char *const query_stops[] = {")", ";", "union", "intersect", "except", NULL};
static const char *const select_stops[] = {"returning", "on conflict", NULL};
static const char *const term_stops[] = {
    ",",     "and",    "or",    "as",  "from", "into", "where", "group",     "having", "window",
    "order", "offset", "limit", "for", "on",   "when", "fetch", "returning", NULL};

char *
outline_prepare(const char *sql)
{
    char *copy = g_strdup(sql);
    g_autoptr(GArray) pieces = split_variables(sql);

    array_foreach(const Piece, piece, pieces)
        if (split_is_variable(sql, piece))
        {
            char *start = memset(copy + (piece->start - sql), ' ', piece->end - piece->start);

            start[0] = '$';
            start[1] = '1';
        }
    return copy;
}

static gboolean
starts_any(Token token, const char *const *phrases)
{
    while (phrases != NULL && *phrases != NULL && !token_starts(token, *phrases))
        phrases++;
    return phrases != NULL && *phrases != NULL;
}

static int
nesting(Token token)
{
    return (*token.start == '(' || *token.start == '[') -
           (*token.start == ')' || *token.start == ']');
}

/* After these, any word is a name. */
static gboolean
precedes_name(Token token)
{
    return *token.start == '.' || token_is(token, "as");
}

/* Moves the start left over so many opening parentheses, if they come right before it. */
static const char *
open_further(const char *sql, const char *start, int count)
{
    g_autoptr(GPtrArray) run = g_ptr_array_new();

    for (Token token = token_next(sql); count > 0 && token.start < start;
         token = token_next(token.end))
        if (*token.start == '(')
            g_ptr_array_add(run, (char *) token.start);
        else
            g_ptr_array_set_size(run, 0);
    return run->len > 0 ? run->pdata[MAX((int) run->len - count, 0)] : start;
}

static Token
find_extent(const char *sql, const json_t *part)
{
    const char *first = sql + member_number(part, "first");
    const char *last = sql + member_number(part, "last");
    json_int_t limit = member_number(part, "limit");
    const char *const *stops = member_text(part, "kind") == NULL       ? term_stops
                               : member_equals(part, "kind", "select") ? select_stops
                                                                       : NULL;
    Token previous = {" ", first};
    int depth = 0;
    int unopened = 0;

    for (Token token = token_next(first); *token.start != '\0';
         previous = token, token = token_next(token.end))
    {
        if (token.start > last && depth == 0 && !precedes_name(previous) &&
            (starts_any(token, query_stops) || starts_any(token, stops) ||
             (limit > 0 && token.start >= sql + limit)))
            break;
        unopened += depth + nesting(token) < 0;
        depth = MAX(depth + nesting(token), 0);
    }
    return (Token){open_further(sql, first, unopened), previous.end};
}

static Token
find_name(const char *sql, const json_t *part)
{
    Token name = token_next(sql + member_number(part, "at"));

    for (json_int_t i = 1; i < member_number(part, "parts"); i++)
        name.end = token_next(token_next(name.end).end).end;
    return name;
}

void
outline_complete(json_t *outline, const char *sql)
{
    const char *key;
    json_t *member;

    json_foreach(item, outline)
        outline_complete(item, sql);
    json_object_foreach(outline, key, member)
    {
        outline_complete(member, sql);
    }
    if (json_object_get(outline, "first") == NULL && json_object_get(outline, "at") == NULL)
        return;

    Token span = (json_object_get(outline, "at") != NULL ? find_name : find_extent)(sql, outline);

    json_object_set_new(outline, "start", json_integer(span.start - sql));
    json_object_set_new(outline, "end", json_integer(span.end - sql));
    json_object_set_new(outline, "text", json_stringn(span.start, span.end - span.start));
}

Token
outline_find(const char *sql, const json_t *query, const char *words)
{
    const char *end = sql + member_number(query, "end");
    Token previous = {" ", NULL};

    for (Token token = token_next(sql + member_number(query, "start")); token.start < end;
         previous = token_close(token), token = token_next(previous.end))
        if (!precedes_name(previous) && token_starts(token, words))
        {
            for (const char *space = words; (space = strchr(space, ' ')) != NULL; space++)
                token.end = token_next(token.end).end;
            return token;
        }
    return (Token){0};
}

static gboolean
same_token(Token a, Token b)
{
    g_autofree char *word = g_strndup(b.start, b.end - b.start);

    return token_is(a, word) || (token_is(a, "perform") && token_is(b, "select"));
}

/* PL/pgSQL takes INTO and its variables out of a statement, and makes SELECT of PERFORM. */
static const char *
align(Token written, const char *statement, int offset)
{
    const char *place = NULL;

    for (Token run = token_next(statement); *run.start != '\0';
         run = token_next(run.end), written = token_next(written.end))
    {
        if (*run.start == ';')
            break;

        gboolean into = token_is(written, "into") && !token_is(run, "into");

        while (into && !same_token(written, run) && strchr(";", *written.start) == NULL)
            written = token_next(written.end);
        if (!same_token(written, run))
            return NULL;
        place = run.end <= statement + offset ? written.end : place;
    }
    return *written.start == '\0' || starts_any(written, NAMES(";", "into", "then", "loop")) ? place
                                                                                             : NULL;
}

char *
outline_function_body(const char *definition, int *offset)
{
    for (Token quoted = token_next(definition); *quoted.start != '\0';
         quoted = token_next(quoted.end))
    {
        const char *tag_end = *quoted.start == '$' ? strchr(quoted.start + 1, '$') : NULL;
        gssize tag = tag_end != NULL ? tag_end + 1 - quoted.start : 0;

        *offset = (int) (quoted.start + tag - definition);
        if (tag > 0 && quoted.end - quoted.start > 2 * tag)
            return g_strndup(quoted.start + tag, quoted.end - quoted.start - 2 * tag);
    }
    return g_strdup("");
}

int
outline_place_in_function(const char *definition, const char *statement, int offset)
{
    int start = 0;
    g_autofree char *body = outline_function_body(definition, &start);

    for (Token token = token_next(body); *token.start != '\0'; token = token_next(token.end))
    {
        const char *place = align(token, statement, offset);

        if (place != NULL)
            return start + (int) (place - body);
    }
    return -1;
}

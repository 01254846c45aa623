#include "sql/rewrite.h"

#include "sql/statement.h"

/* Deeper than any real query; the server would refuse much more. */
#define MAX_DEPTH 200

static const char *const lock_clauses[] = {[ROW_LOCK_KEY_SHARE] = "FOR KEY SHARE",
                                           [ROW_LOCK_SHARE] = "FOR SHARE",
                                           [ROW_LOCK_NO_KEY_UPDATE] = "FOR NO KEY UPDATE",
                                           [ROW_LOCK_UPDATE] = "FOR UPDATE"};

/* A copy being made. */
typedef struct Edit
{
    GString *out;
    const char *copied; /* up to here */
} Edit;

static gboolean
is_any(Token token, const char *const *phrases)
{
    for (; *phrases != NULL; phrases++)
        if (token_starts(token, *phrases))
            return TRUE;
    return FALSE;
}

#define IS_ANY(token, ...) is_any(token, (const char *const[]){__VA_ARGS__, NULL})

static gboolean
ends_statement(Token token)
{
    return *token.start == '\0' || *token.start == ';';
}

static RowLock
lock_at(Token token)
{
    for (RowLock lock = ROW_LOCK_KEY_SHARE; lock <= ROW_LOCK_UPDATE; lock++)
        if (token_starts(token, lock_clauses[lock]))
            return lock;
    return ROW_LOCK_NONE;
}

/* Puts the clause in the place of the span, in the letter case of the model. */
static void
put_lock(Edit *edit, Token span, RowLock lock, Token model)
{
    g_autofree char *clause = g_ascii_islower(*model.start)
                                  ? g_ascii_strdown(lock_clauses[lock], -1)
                                  : g_strdup(lock_clauses[lock]);

    g_string_append_len(edit->out, edit->copied, span.start - edit->copied);
    g_string_append_printf(edit->out, "%s%s", span.start == span.end ? " " : "", clause);
    edit->copied = span.end;
}

static void
replace_lock(Edit *edit, Token first, RowLock lock)
{
    Token last = first;

    while (!IS_ANY(last, "update", "share"))
        last = token_next(last.end);
    put_lock(edit, (Token){first.start, last.end}, lock, first);
}

/* What has been seen of the query between a pair of parentheses. */
typedef struct Scope
{
    Token select; /* its start is NULL if there is none */
    gboolean has_from;
    gboolean has_lock;
} Scope;

/* The clause goes right after the last token, so that no comment can swallow it. */
static void
close_scope(Edit *edit, Scope *scope, Token last, RowLock lock)
{
    if (scope->select.start != NULL && scope->has_from && !scope->has_lock)
        put_lock(edit, (Token){last.end, last.end}, lock, scope->select);
    *scope = (Scope){0};
}

static void
lock_statement(Edit *edit, Token token, RowLock lock)
{
    Scope scopes[MAX_DEPTH] = {0};
    Scope *scope = scopes;
    Token last = token;

    for (; !ends_statement(token); last = token, token = token_next(token.end))
    {
        if (*last.start == '.' ||
            (token_is(last, "as") && *token.start != '(' && !token_is(token, "select")))
            continue; /* a name, whatever it spells */
        if (*token.start == '(' && ++scope == scopes + MAX_DEPTH)
            return;
        if (*token.start == ')' && scope > scopes)
            close_scope(edit, scope--, last, lock);
        else if (IS_ANY(token, "returning", "on conflict (", "on conflict do", "on conflict on"))
            close_scope(edit, scope, last, lock);
        else if (token_is(token, "select"))
            scope->select = token;
        else if (token_is(token, "from"))
            scope->has_from |= scope->select.start != NULL && !token_is(last, "distinct");
        else if (lock_at(token) != ROW_LOCK_NONE)
        {
            scope->has_lock = TRUE;
            if (lock_at(token) < lock)
                replace_lock(edit, token, lock);
        }
    }
    close_scope(edit, scope, last, lock);
}

char *
rewrite_add_lock(const char *sql, RowLock lock)
{
    Edit edit = {g_string_new(NULL), sql};
    gboolean at_start = TRUE;

    for (Token token = token_next(sql); lock != ROW_LOCK_NONE && *token.start != '\0';
         token = token_next(token.end))
    {
        if (at_start && (statement_kind(token.start) & (STATEMENT_QUERY | STATEMENT_WRITE)))
            lock_statement(&edit, token, lock);
        at_start = ends_statement(token);
    }
    return g_string_free(g_string_append(edit.out, edit.copied), FALSE);
}

char *
rewrite_swap_lock(const char *sql, RowLock from, RowLock to)
{
    Edit edit = {g_string_new(NULL), sql};

    for (Token token = token_next(sql); from != ROW_LOCK_NONE && *token.start != '\0';
         token = token_next(token.end))
        if (lock_at(token) == from)
            replace_lock(&edit, token, to);
    return g_string_free(g_string_append(edit.out, edit.copied), FALSE);
}

static gboolean
is_literal(Token token)
{
    return g_ascii_isdigit(*token.start) || token.end[-1] == '\'' || *token.start == '$';
}

gboolean
rewrite_same_but_for_values(const char *a, const char *b)
{
    Token first = token_next(a);
    Token second = token_next(b);

    for (; *first.start != '\0' && *second.start != '\0';
         first = token_next(first.end), second = token_next(second.end))
    {
        g_autofree char *word = g_strndup(second.start, second.end - second.start);

        if (!token_is(first, word) && !(is_literal(first) && is_literal(second)))
            return FALSE;
    }
    return *first.start == *second.start;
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

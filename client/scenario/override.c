#include "scenario/override.h"

#include "sql/split.h"
#include "sql/token.h"

/* Whether the tokens spell a level.  A misspelt one is left for the server to refuse. */
static gboolean
names_level(Token first, Token last)
{
    g_autofree char *text = g_strdup_printf("%.*s ", (int) (first.end - first.start), first.start);
    g_autofree char *rest =
        g_strndup(last.start, last.start == first.start ? 0 : last.end - last.start);
    g_autofree char *name = g_strconcat(text, rest, NULL);
    Level level;

    return level_parse(g_strdelimit(name, "'\"", ' '), &level, NULL);
}

static gboolean
names_setting(Token token)
{
    while (*token.start == '@')
        token.start++;
    return token_is(token, "transaction_isolation") || token_is(token, "tx_isolation") ||
           token_is(token, "default_transaction_isolation");
}

/* Appends the statement's text up to each level in it, and the new level.  Returns the rest. */
static const char *
override_statement(GString *out, const char *copied, const Piece *statement, Level level)
{
    Token token = token_next(statement->start);
    Token before = token;

    if (!token_is(token, "begin") && !token_is(token, "start") && !token_is(token, "set"))
        return copied;
    for (; token.end < statement->end; before = token, token = token_next(token.end))
    {
        gboolean clause = token_is(before, "isolation") && token_is(token, "level");
        gboolean setting = names_setting(before);

        if (!clause && !setting)
            continue;

        Token first = token_next(token.end);
        Token last = token_is(first, "read") || token_is(first, "repeatable")
                         ? token_next(first.end)
                         : first;

        if (!names_level(first, last))
            continue;

        g_autofree char *name = g_ascii_isupper(*first.start) ? g_ascii_strup(level_name(level), -1)
                                                              : g_strdup(level_name(level));

        if (setting && dialect_now() == DIALECT_MYSQL)
            g_strdelimit(name, " ", '-');
        g_string_append_len(out, copied, first.start - copied);
        g_string_append_printf(out, setting ? "'%s'" : "%s", name);
        copied = last.end;
        token = last;
    }
    return copied;
}

char *
override_level(const char *sql, Level level)
{
    int line;
    g_autoptr(GArray) pieces = level != LEVEL_UNSET ? split_sql(sql, &line, NULL) : NULL;
    GString *out = g_string_new(NULL);
    const char *copied = sql;

    for (guint i = 0; pieces != NULL && i < pieces->len; i++)
    {
        const Piece *piece = &g_array_index(pieces, Piece, i);

        if (piece->kind == PIECE_STATEMENT || piece->kind == PIECE_UNFINISHED)
            copied = override_statement(out, copied, piece, level);
    }
    return g_string_free(g_string_append(out, copied), FALSE);
}

#include "sql/statement.h"

#include "sql/split.h"
#include "sql/token.h"

/* The first that fits counts. */
static const struct
{
    const char *words;
    StatementKind kind;
} openings[] = {
    {"select", STATEMENT_QUERY},
    {"with", STATEMENT_QUERY},
    {"values", STATEMENT_QUERY},
    {"table", STATEMENT_QUERY},
    {"(", STATEMENT_QUERY},
    {"insert", STATEMENT_WRITE},
    {"update", STATEMENT_WRITE},
    {"delete", STATEMENT_WRITE},
    {"merge", STATEMENT_WRITE},
    {"replace", STATEMENT_WRITE},
    {"begin not atomic", STATEMENT_OTHER},
    {"begin", STATEMENT_BEGIN},
    {"start transaction", STATEMENT_BEGIN},
    {"commit prepared", STATEMENT_OTHER},
    {"commit", STATEMENT_COMMIT},
    {"end", STATEMENT_COMMIT},
    {"rollback prepared", STATEMENT_OTHER},
    {"rollback", STATEMENT_ROLLBACK},
    {"abort", STATEMENT_ROLLBACK},
    {"prepare transaction as", STATEMENT_OTHER}, /* "transaction" can name a prepared statement */
    {"prepare transaction (", STATEMENT_OTHER},
    {"prepare transaction", STATEMENT_PREPARE},
    {"savepoint", STATEMENT_SAVEPOINT},
    {"release", STATEMENT_RELEASE},
    {"set transaction isolation", STATEMENT_SET_TRANSACTION},
    {"set transaction read", STATEMENT_SET_TRANSACTION},
    {"set", STATEMENT_SET},
};

GPtrArray *
statement_split(const char *sql)
{
    int line;
    g_autoptr(GArray) pieces = split_sql(sql, &line, NULL);
    GPtrArray *statements = g_ptr_array_new_with_free_func(g_free);

    if (pieces == NULL)
        g_ptr_array_add(statements, g_strdup(sql));
    for (guint i = 0; pieces != NULL && i < pieces->len; i++)
    {
        const Piece *piece = &g_array_index(pieces, Piece, i);

        if (piece->kind == PIECE_STATEMENT || piece->kind == PIECE_UNFINISHED)
            g_ptr_array_add(statements,
                            g_strchomp(g_strndup(piece->start, piece->end - piece->start)));
    }
    return statements;
}

/* What follows COMMIT or ROLLBACK can make another kind of it. */
static StatementKind
kind_of_ending(StatementKind kind, Token first)
{
    Token rest = token_next(first.end);

    if (token_is(rest, "work") || token_is(rest, "transaction"))
        rest = token_next(rest.end);
    if (token_starts(rest, "and chain"))
        return kind == STATEMENT_COMMIT ? STATEMENT_COMMIT_CHAIN : STATEMENT_ROLLBACK_CHAIN;
    return token_is(rest, "to") ? STATEMENT_ROLLBACK_TO : kind;
}

StatementKind
statement_kind(const char *sql)
{
    Token first = token_next(sql);

    while (*first.start == ';')
        first = token_next(first.end);
    for (gsize i = 0; i < G_N_ELEMENTS(openings); i++)
        if (token_starts(first, openings[i].words))
            return openings[i].kind & (STATEMENT_COMMIT | STATEMENT_ROLLBACK)
                       ? kind_of_ending(openings[i].kind, first)
                       : openings[i].kind;
    return STATEMENT_OTHER;
}

guint
statement_kinds(const char *sql)
{
    g_autoptr(GPtrArray) statements = statement_split(sql);
    guint kinds = 0;

    for (guint i = 0; i < statements->len; i++)
        kinds |= statement_kind(statements->pdata[i]);
    return kinds;
}

StatementKind
statement_last_kind(const char *sql)
{
    g_autoptr(GPtrArray) statements = statement_split(sql);

    return statement_kind(statements->len > 0 ? statements->pdata[statements->len - 1] : "");
}

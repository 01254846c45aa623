/*
 * Locking reads, for an engine that has no parser to ask.  A clause at the end of a query needs
 * none, and whether it locks the right rows is for the proof to say.
 */
#include "fix/derive.h"

#include "sql/split.h"

/* The query's own clause that starts with these words; else a token that starts at NULL. */
static Token
find_clause(const Piece *query, const char *words, guint length)
{
    for (Token token = token_next(query->start); token.start < query->end && *token.start != '\0';
         token = token_next(token_close(token).end))
    {
        if (!token_starts(token, words))
            continue;
        while (--length > 0)
            token.end = token_next(token.end).end;
        return token;
    }
    return (Token){0};
}

static const char *
end_of_query(const Piece *query)
{
    const char *end = query->start;

    for (Token token = token_next(end);
         token.start < query->end && *token.start != ';' && *token.start != '\0';
         token = token_next(end))
        end = token.end;
    return end;
}

/* Makes each shared lock exclusive and, if asked to, locks what each other query reads. */
static void
lock_queries(Recipe *recipe, guint step, gboolean plain_too)
{
    const char *sql = subject_step(recipe->subject, step)->sql.text;
    g_autoptr(GArray) pieces = split_until_fault(sql);

    array_foreach(const Piece, piece, pieces)
    {
        if ((piece->kind != PIECE_STATEMENT && piece->kind != PIECE_UNFINISHED) ||
            !token_is(token_next(piece->start), "select"))
            continue;

        const char *clause = g_ascii_islower(*piece->start) ? " for update" : " FOR UPDATE";
        Token shared = find_clause(piece, "for share", 2);
        json_int_t end = end_of_query(piece) - sql;

        shared = shared.start != NULL ? shared : find_clause(piece, "lock in share mode", 4);
        if (shared.start != NULL)
            edit_splice(&recipe->steps[step], shared.start - sql, shared.end - sql, clause + 1);
        else if (plain_too && find_clause(piece, "for update", 2).start == NULL)
            edit_splice(&recipe->steps[step], end, end, clause);
    }
}

DERIVER(derive_plain_locks)
{
    Recipe *locked =
        derive_add(recipes, subject, "row-lock", RANK_ROW, "Lock the rows as they are read");

    array_foreach(const StaleRead, read, evidence->stale_reads)
    {
        lock_queries(locked, read->step, TRUE);
        if (locked->steps[read->step].splices->len > 0)
            recipe_enclose(locked, read->step, &evidence->steps);
    }
    if (evidence->kind != VIOLATION_DEADLOCK)
        return;

    Recipe *stronger = derive_add(recipes, subject, "stronger-lock", RANK_LOCK_MODE,
                                  "Take the row lock that the write will need");

    for (guint step = 0; step < subject->variant->steps->len; step++)
        lock_queries(stronger, step, FALSE);
    if (evidence->level > LEVEL_READ_COMMITTED)
        derive_add(recipes, subject, "read-committed", RANK_LEVEL,
                   "Run at READ COMMITTED, which locks no gaps")
            ->level = LEVEL_READ_COMMITTED;
}

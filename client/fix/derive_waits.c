/*
 * Remedies for code that takes the right lock, and suffers from the snapshot that its statement
 * holds while it waits for that lock.
 */
#include "fix/derive.h"

#include "sql/statement.h"

#define GOT_LOCK "locked"

/* The name in the step's first call of the function; or a token that starts at NULL. */
static Token
find_call(const Subject *subject, guint step, const char *function)
{
    for (Token token = token_next(subject_step(subject, step)->sql.text); *token.start != '\0';
         token = token_next(token.end))
        if (token_is(token, function) && *token_next(token.end).start == '(')
            return token;
    return (Token){0};
}

static gboolean
takes_lock(Subject *subject, guint step)
{
    g_autoptr(GArray) uses = subject_uses(subject, step, NULL, NULL);

    return find_call(subject, step, "pg_advisory_xact_lock").start != NULL ||
           (uses->len > 0 && member_is_true(g_array_index(uses, Use, 0).query, "is_locking"));
}

/* Only a transaction of several statements can feel the level, and each must start with a lock. */
DERIVER(derive_lower_level)
{
    gboolean has_lock = FALSE;

    if (evidence->least_level <= LEVEL_READ_COMMITTED || evidence->kind == VIOLATION_DEADLOCK)
        return;
    array_foreach(const Span, span, subject->spans[SPAN_TRANSACTION])
    {
        int first = NONE;

        steps_foreach(step, subject, span->first, span->last)
        {
            if (subject_is_control(subject, step))
                continue;
            if (first != NONE && !takes_lock(subject, first))
                return;
            has_lock |= first != NONE;
            first = first != NONE ? first : step;
        }
    }
    if (!has_lock)
        return;

    Recipe *recipe = derive_add(recipes, subject, "read-committed", RANK_LOCK_MODE,
                                "Run at READ COMMITTED, so that the reads come after the lock");

    recipe->level = LEVEL_READ_COMMITTED;
    recipe_assume(recipe, "the lock covers all that these transactions need to see unchanged, and "
                          "no other transaction's level is lowered");
}

/*
 * Returns FALSE unless the session holds nothing while it polls: the server would not see a
 * deadlock among those that do.
 */
static gboolean
poll_for_lock(Recipe *recipe, guint step, Token call)
{
    Subject *subject = recipe->subject;
    const Step *locker = subject_step(subject, step);
    const Span *span = subject_span(subject, SPAN_TRANSACTION, step);
    const char *gate = ":" GOT_LOCK;

    if (span->first != step || statement_kinds(locker->sql.text) != STATEMENT_QUERY ||
        locker->into != NULL || locker->when.text != NULL)
        return FALSE;
    edit_splice(&recipe->steps[step], call.start - locker->sql.text, call.end - locker->sql.text,
                subject_sql(subject, "pg_try_advisory_lock"));
    recipe->steps[step].into = GOT_LOCK;
    steps_foreach(i, subject, spans_next_step(subject->variant, locker->session, (int) step),
                  subject->variant->steps->len)
    {
        const char *own = subject_step(subject, i)->when.text;

        if (find_call(subject, i, "pg_advisory_lock").start != NULL)
            return FALSE;
        recipe->steps[i].when =
            own != NULL ? subject_text(subject, "%s AND (%s)", gate, own) : gate;
        if (find_call(subject, i, "pg_advisory_unlock").start != NULL)
            break;
    }
    return TRUE;
}

/* CREATE INDEX CONCURRENTLY waits for older snapshots, and so for whoever waits for its lock. */
DERIVER(derive_polled_locks)
{
    if (evidence->kind != VIOLATION_DEADLOCK || scenario_has_name(subject->variant, GOT_LOCK))
        return;

    g_autoptr(Recipe) recipe =
        recipe_new(subject, "try-lock", RANK_LOCK_MODE,
                   "Poll for the advisory lock, and do not wait in the server");

    for (guint step = 0; step < subject->variant->steps->len; step++)
    {
        Token call = find_call(subject, step, "pg_advisory_lock");

        if (call.start != NULL && !poll_for_lock(recipe, step, call))
            return;
    }
    recipe->adds_logic = TRUE;
    recipe_assume(recipe, "a session that does not get the lock sleeps in the application, outside "
                          "any transaction, and then asks again");
    g_ptr_array_add(recipes, g_steal_pointer(&recipe));
}

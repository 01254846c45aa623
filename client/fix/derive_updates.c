/*
 * Folds a read into the UPDATE or DELETE that uses it, where variables show how it does.  Each
 * variable becomes the column that it came from, and the write's condition goes into its WHERE.
 * The server then computes from the row as it is once the lock is had.
 */
#include "fix/derive.h"

#include "scenario/bind.h"

/* The SQL for what the read puts in the variable that the token is; else NULL. */
static const char *
source_of(Subject *subject, const Use *read, Token token)
{
    char **names = subject_step(subject, read->step)->into;

    member_foreach(target, read->query, "targets")
        if (names != NULL && target_index < g_strv_length(names) && *token.start == ':' &&
            token_is((Token){token.start + 1, token.end}, names[target_index]) &&
            use_is_local(read, target) && member_count(target, "calls") == 0)
            return subject_text(subject, member_is_true(target, "is_column") ? "%s" : "(%s)",
                                use_fragment(subject, read, target));
    return NULL;
}

static const char *
substitute(Subject *subject, const Use *read, const char *sql)
{
    g_autoptr(GString) out = g_string_new(NULL);
    const char *copied = sql;

    for (Token token = token_next(sql); *token.start != '\0'; token = token_next(token.end))
    {
        gboolean is_cast = token.start > sql && token.start[-1] == ':';
        const char *source = is_cast ? NULL : source_of(subject, read, token);

        if (source == NULL)
            continue;
        g_string_append(g_string_append_len(out, copied, token.start - copied), source);
        copied = token.end;
    }
    return subject_text(subject, "%s%s", out->str, copied);
}

/* Whether anything would still need the read, beyond the write and the steps that it gates. */
static gboolean
is_needed_elsewhere(Subject *subject, const Use *read, const Use *write)
{
    const Step *step = subject_step(subject, read->step);
    const char *when = subject_step(subject, write->step)->when.text;
    int next = spans_next_step(subject->variant, step->session, (int) read->step);
    gboolean is_needed = next != (int) write->step && spans_looks_back(subject->variant, next);

    steps_foreach(i, subject, next, subject->variant->steps->len)
    {
        const Step *other = subject_step(subject, i);

        is_needed |= (i != (int) write->step && intent_uses_result(step, other->sql.text)) ||
                     (intent_uses_result(step, other->when.text) &&
                      (i < (int) write->step || g_strcmp0(other->when.text, when) != 0));
    }
    ptr_array_foreach(const Invariant, invariant, subject->variant->invariants)
        for (char **name = step->into; name != NULL && *name != NULL; name++)
            is_needed |= bind_uses(
                invariant->sql.text,
                subject_text(subject, "%s.%s",
                             (char *) subject->variant->sessions->pdata[step->session], *name));
    return is_needed || member_is_true(read->query, "is_locking");
}

/* If so, the read's own conditions say as much.  Any column but the key may be NULL in a row. */
static gboolean
asks_only_for_row(Subject *subject, const Use *read, const char *when)
{
    const json_t *key = json_array_get(json_object_get(read->table, "keys"), 0);
    const char *id = subject_columns(subject, read->table, json_object_get(key, "columns"));
    char **names = subject_step(subject, read->step)->into;

    if (intent_question(subject, read, when) != ASKS_IF_FOUND)
        return FALSE;
    member_foreach(target, read->query, "targets")
    {
        if (names == NULL || target_index >= g_strv_length(names) ||
            !bind_uses(when, names[target_index]))
            continue;

        const json_t *named = json_array_get(json_object_get(target, "columns"), 0);
        const json_t *column = table_column(read->table, member_text(named, "name"));

        return use_is_local(read, target) &&
               (named == NULL || (id != NULL && member_equals(column, "quoted", id) &&
                                  (member_is_true(target, "is_column") ||
                                   intent_aggregates(subject, read->query, "count"))));
    }
    return bind_uses(when, VARIABLE_ROW_COUNT);
}

/* A condition with a subquery cannot move to the write, so the write must have it already. */
static gboolean
keeps_conditions(Subject *subject, const Use *read, const Use *write)
{
    member_foreach(condition, read->query, "conditions")
    {
        gboolean is_kept = use_is_local(read, condition);

        member_foreach(other, write->query, "conditions")
            is_kept |=
                use_fragment(subject, write, other) == use_fragment(subject, read, condition);
        if (!is_kept)
            return FALSE;
    }
    return TRUE;
}

/* Not so if the read picks one of several rows, and the write names its own. */
static gboolean
reads_written_row(Subject *subject, const Use *read, const Use *write)
{
    member_foreach(condition, use_is_one_row(write) ? write->query : NULL, "conditions")
        if (intent_uses_result(subject_step(subject, read->step), member_text(condition, "text")))
            return TRUE;
    return use_is_one_row(read) || (conditions_missing(subject, read, write) == NULL &&
                                    outline_find(read->sql, read->query, "order by").start == NULL);
}

/* Says whether the write now has a guard. */
static gboolean
fold(Recipe *recipe, const Use *read, const Use *write)
{
    Subject *subject = recipe->subject;
    const Step *reader = subject_step(subject, read->step);
    const char *when = subject_step(subject, write->step)->when.text;
    const char *missing = conditions_missing(subject, read, write);
    gboolean if_found = asks_only_for_row(subject, read, when);
    gboolean rests =
        intent_uses_result(reader, when) || (if_found && bind_uses(when, VARIABLE_ROW_COUNT));
    const char *guard = rests && !if_found ? substitute(subject, read, when) : NULL;
    gboolean can_drop =
        !is_needed_elsewhere(subject, read, write) && !intent_uses_result(reader, guard);

    /* The write's own count would take the read's place. */
    if (!if_found && bind_uses(when, VARIABLE_ROW_COUNT))
        return FALSE;
    member_foreach(target, write->query, "targets")
    {
        const char *value = substitute(subject, read, member_text(target, "text"));

        can_drop &= !intent_uses_result(reader, value);
        if (!g_str_equal(value, member_text(target, "text")))
            recipe_splice(recipe, write, member_number(target, "start"),
                          member_number(target, "end"), value);
    }
    if (!rests && recipe->steps[write->step].splices->len == 0)
        return FALSE;

    /* A write that finds its row by what the read returned finds it as the read did. */
    member_foreach(condition, write->query, "conditions")
    {
        const json_t *value;
        const json_t *column = use_column(write, use_compares(write, condition, &value));

        if (!intent_uses_result(reader, member_text(condition, "text")))
            continue;
        can_drop &=
            column != NULL && missing != NULL && member_equals(condition, "operator", "=") &&
            use_is_one_row(read) &&
            member_equals(column, "quoted", substitute(subject, read, member_text(value, "text")));
        if (can_drop)
            recipe_splice(recipe, write, member_number(condition, "start"),
                          member_number(condition, "end"), g_steal_pointer(&missing));
    }
    if (guard != NULL && token_has_name(guard, "or"))
        guard = subject_text(subject, "(%s)", guard);
    if (missing != NULL && !rests)
        recipe_assume(recipe, "the write is meant only for a row that the read finds");
    if (missing != NULL)
        guard = subject_join(subject, guard, " AND ", missing);
    if (guard != NULL)
        add_guard(recipe, write, guard);
    if (rests)
        add_gates(recipe, write);
    recipe->steps[read->step].removed = can_drop;
    if (rests && can_drop)
        recipe->steps[write->step].when = reader->when.text != NULL ? reader->when.text : "";
    return rests;
}

DERIVER(derive_folded_updates)
{
    Recipe *recipe = derive_add(recipes, subject, "atomic-update", RANK_STATEMENT,
                                "Compute the new value in the UPDATE itself");
    Use read;
    Use write;

    recipe->adds_logic = TRUE;
    array_foreach(const StaleRead, stale, evidence->stale_reads)
        if (stale->sql == NULL && !result_is_unused(subject->variant, stale->step) &&
            subject_is_plain(subject, stale->step, "select", stale->table, &read) &&
            find_write_after(subject, &read, &write) && keeps_conditions(subject, &read, &write) &&
            reads_written_row(subject, &read, &write) && fold(recipe, &read, &write))
        {
            recipe->kind = "guarded-update";
            recipe->title = "Make the check part of the write, and go on only if it changed a row";
            recipe->turns_away = TRUE;
        }
}

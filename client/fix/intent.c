/*
 * A proof covers only the rows at hand.  With one seat on the boat, an index that allows one
 * passenger a boat ends as every serial order does, and would still break the application.  So a
 * remedy may stand for a condition only if it says the same for all rows.
 */
#include "fix/intent.h"

#include "scenario/bind.h"

gboolean
intent_uses_result(const Step *read, const char *sql)
{
    for (char **name = read->into; name != NULL && *name != NULL; name++)
        if (bind_uses(sql, *name))
            return TRUE;
    return FALSE;
}

gboolean
intent_aggregates(const Subject *subject, const json_t *query, const char *name)
{
    member_foreach(target, query, "targets")
        member_foreach(call, member_is_true(target, "has_subquery") ? NULL : target, "calls")
        {
            const char *called = json_string_value(call);

            if (member_is_true(json_object_get(subject->schema, "aggregates"), called) &&
                (name != NULL ? g_str_equal(called, name) : !g_str_equal(called, "count")))
                return TRUE;
        }
    return FALSE;
}

/* Whether the rest of the text is one of these. */
static gboolean
ends_with(Token first, const char *const *phrases)
{
    for (; *phrases != NULL; phrases++)
    {
        Token last = first;

        for (const char *space = *phrases; (space = strchr(space, ' ')) != NULL; space++)
            last = token_next(last.end);
        if (token_starts(first, *phrases) && *token_next(last.end).start == '\0')
            return TRUE;
    }
    return FALSE;
}

Question
intent_question(Subject *subject, const Use *lookup, const char *when)
{
    const Step *step = subject_step(subject, lookup->step);

    if (!intent_uses_result(step, when) && !bind_uses(when, VARIABLE_ROW_COUNT))
        return ASKS_NOTHING;

    gboolean is_negated = token_is(token_next(when), "not");
    Token name = token_next(is_negated ? token_next(when).end : when);
    Token rest = token_next(name.end);
    gboolean is_count = token_is(name, ":" VARIABLE_ROW_COUNT) ||
                        intent_aggregates(subject, lookup->query, "count");
    gboolean is_truth = token_has_name(step->sql.text, "exists");
    gboolean says_no = is_count   ? ends_with(rest, NAMES("= 0", "< 1"))
                       : is_truth ? ends_with(rest, NAMES("= false", "is false", "is not true"))
                                  : ends_with(rest, NAMES("is null"));
    gboolean says_yes = is_count   ? ends_with(rest, NAMES("> 0", "= 1", "> = 1"))
                        : is_truth ? *rest.start == '\0' || ends_with(rest, NAMES("= true"))
                                   : ends_with(rest, NAMES("is not null"));

    if (*name.start != ':' || says_no == says_yes)
        return ASKS_MORE;
    return says_no != is_negated ? ASKS_IF_ABSENT : ASKS_IF_FOUND;
}

static gboolean
has_column(const json_t *key, const json_t *column)
{
    member_foreach(name, key, "columns")
        if (member_equals(column, "name", json_string_value(name)))
            return TRUE;
    return FALSE;
}

gboolean
intent_refers(const json_t *table, const json_t *column, const json_t *parent)
{
    member_foreach(reference, table, "references")
        if (has_column(reference, column) &&
            (parent == NULL || member_equals(reference, "parent", member_text(parent, "title"))))
            return TRUE;
    return FALSE;
}

static const char *
given_value(Subject *subject, const Use *use, const json_t *column)
{
    const json_t *term = use_value_of(use, member_text(column, "name"));

    return term != NULL ? use_fragment(subject, use, term) : NULL;
}

static gboolean
varies(Subject *subject, const Use *insert, const json_t *column)
{
    Use copy;

    ptr_array_foreach(const Step, step, subject->variant->steps)
        if (step->session != subject_step(subject, insert->step)->session &&
            subject->shapes[step_index] == subject->shapes[insert->step] &&
            subject_is_plain(subject, step_index, "insert", insert->table, &copy) &&
            given_value(subject, &copy, column) != given_value(subject, insert, column))
            return TRUE;
    return FALSE;
}

GPtrArray *
intent_own_values(Subject *subject, const Use *insert, const json_t *parent)
{
    GPtrArray *columns = g_ptr_array_new();
    const json_t *key = json_array_get(json_object_get(insert->table, "keys"), 0);
    gboolean has_id = member_is_true(key, "is_primary") && member_count(key, "columns") == 1;

    member_foreach(column, insert->table, "columns")
        if (!(has_id && has_column(key, column)) &&
            !g_str_has_prefix(member_text(column, "type"), "timestamp") &&
            (parent == NULL || !intent_refers(insert->table, column, parent)) &&
            varies(subject, insert, column))
            g_ptr_array_add(columns, (json_t *) column);
    return columns;
}

/* By a foreign key, or by the text that was looked up. */
static gboolean
is_attached(Subject *subject, const Use *lookup, const Use *child)
{
    member_foreach(column, child->table, "columns")
    {
        const char *value = given_value(subject, child, column);

        if (intent_refers(child->table, column, lookup->table))
            return TRUE;
        member_foreach(key, value != NULL && *value == '\'' ? lookup->table : NULL, "columns")
            if (given_value(subject, lookup, key) == value)
                return TRUE;
    }
    return FALSE;
}

gboolean
intent_shares_row(Subject *subject, const Use *lookup, const Use *insert)
{
    g_autoptr(GPtrArray) own = intent_own_values(subject, insert, NULL);
    Use child;

    steps_foreach(step, subject, insert->step, subject_span(subject, SPAN_WORK, insert->step)->last)
        if (own->len == 0 && subject_is_plain(subject, step, "insert", NULL, &child) &&
            child.table != insert->table && is_attached(subject, lookup, &child))
        {
            g_autoptr(GPtrArray) values = intent_own_values(subject, &child, insert->table);

            if (values->len > 0)
                return TRUE;
        }
    return FALSE;
}

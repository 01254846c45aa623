/*
 * The limit that an invariant sets on a row, as a guard for an UPDATE that moves towards it.
 */
#include "fix/derive.h"

static const char *const opposites[][2] = {{"<", ">="}, {">=", "<"}, {">", "<="}, {"<=", ">"}};

static const char *
opposite_of(const json_t *comparison)
{
    for (gsize i = 0; i < G_N_ELEMENTS(opposites); i++)
        if (member_equals(comparison, "operator", opposites[i][0]))
            return opposites[i][1];
    return NULL;
}

/* What the UPDATE sets the column to, or NULL. */
static const json_t *
new_value(const Use *write, const json_t *column)
{
    member_foreach(target, write->query, "targets")
        if (member_equals(column, "name", member_text(target, "name")))
            return target;
    return NULL;
}

typedef struct Limit
{
    const Use *check;
    const Use *write;
    gboolean moves;      /* the write computes one of its columns from the row */
    gboolean is_unknown; /* it sets one to what a guard cannot repeat */
    gboolean may_be_null;
} Limit;

/* One side of the comparison, as it will be after the write. */
static const char *
side_after(Subject *subject, Limit *limit, const json_t *side)
{
    const char *sql = use_fragment(subject, limit->check, side);
    g_autoptr(GString) out = g_string_new(NULL);
    const char *copied = sql;

    for (Token token = token_next(sql); *token.start != '\0'; token = token_next(token.end))
        member_foreach(column, limit->write->table, "columns")
        {
            if (!token_is(token, member_text(column, "quoted")))
                continue;

            const json_t *target = new_value(limit->write, column);
            const char *value = member_text(target, "text");

            limit->may_be_null |= member_is_true(column, "is_nullable");
            if (target == NULL)
                continue;
            limit->moves |= use_count_own(limit->write, target) > 0;
            limit->is_unknown |= value == NULL || !use_is_local(limit->write, target) ||
                                 member_count(target, "calls") > 0;
            if (limit->is_unknown)
                return sql;
            g_string_append_len(out, copied, token.start - copied);
            g_string_append_printf(out, member_is_true(side, "is_column") ? "%s" : "(%s)", value);
            copied = token.end;
        }
    return subject_text(subject, "%s%s", out->str, copied);
}

/* The comparison is of the rows that are forbidden, or else of those that are allowed. */
static const char *
guard_from(Subject *subject, const Use *check, const Use *write, const json_t *comparison,
           gboolean forbids)
{
    Limit limit = {.check = check, .write = write};

    if (opposite_of(comparison) == NULL || !use_is_local(check, comparison) ||
        member_is_true(comparison, "has_parameter") || member_count(comparison, "calls") > 0)
        return NULL;

    /* Its other conditions must say no more than which row is written. */
    member_foreach(condition, check->query, "conditions")
    {
        gboolean is_met = condition == comparison;

        member_foreach(other, write->query, "conditions")
            is_met |=
                use_fragment(subject, write, other) == use_fragment(subject, check, condition);
        if (!is_met)
            return NULL;
    }

    const char *left = side_after(subject, &limit, json_object_get(comparison, "left"));
    const char *right = side_after(subject, &limit, json_object_get(comparison, "right"));
    const char *sign = member_text(comparison, "operator");

    if (!limit.moves || limit.is_unknown)
        return NULL;
    if (forbids && limit.may_be_null)
        return subject_sql(subject, "(%s %s %s) IS NOT TRUE", left, sign, right);
    return subject_text(subject, "%s %s %s", left, forbids ? opposite_of(comparison) : sign, right);
}

const char *
limits_guard(Subject *subject, const Use *write)
{
    const char *guards = NULL;

    ptr_array_foreach(const Invariant, invariant, subject->variant->invariants)
    {
        g_autoptr(GArray) uses = subject_uses(subject, write->step, invariant->sql.text, NULL);
        const Use *check = uses->len == 1 ? &g_array_index(uses, Use, 0) : NULL;
        gboolean forbids = invariant->kind == INVARIANT_NEVER;

        if (check == NULL || check->table != write->table ||
            member_number(check->query, "depth") > 0 || member_is_true(check->query, "is_grouped"))
            continue;
        member_foreach(comparison, check->query, forbids ? "conditions" : "targets")
        {
            const char *guard = guard_from(subject, check, write, comparison, forbids);

            guards = guard != NULL ? subject_join(subject, guards, " AND ", guard) : guards;
        }
    }
    return guards;
}

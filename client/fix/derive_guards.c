/*
 * Guarded and atomic writes where the file does not show its logic, and the parts that all
 * guards share.  Such a recipe guesses at what the application meant, and says what it assumes.
 */
#include "fix/derive.h"

#include "scenario/bind.h"

#define GATE "changed"

/* No more of a row's columns are tried as its guard. */
#define MAX_GUARDS 3

gboolean
result_is_unused(const Scenario *variant, guint step)
{
    const Step *read = variant->steps->pdata[step];

    return read->into == NULL &&
           !spans_looks_back(variant, spans_next_step(variant, read->session, (int) step));
}

/* Not so a write that only tidies the table, as one that deletes what has expired. */
static gboolean
writes_what_was_read(Subject *subject, const Use *read, const Use *write)
{
    member_foreach(condition, read->query, "conditions")
        member_foreach(other, write->query, "conditions")
            if (use_fragment(subject, write, other) == use_fragment(subject, read, condition))
                return TRUE;
    return use_is_one_row(write) || member_count(read->query, "conditions") == 0;
}

gboolean
find_write_after(Subject *subject, const Use *read, Use *write)
{
    steps_foreach(step, subject, read->step, subject_span(subject, SPAN_WORK, read->step)->last)
        if ((subject_is_plain(subject, step, "update", read->table, write) ||
             subject_is_plain(subject, step, "delete", read->table, write)) &&
            writes_what_was_read(subject, read, write))
            return TRUE;
    return FALSE;
}

const char *
conditions_missing(Subject *subject, const Use *read, const Use *write)
{
    const char *missing = NULL;

    member_foreach(condition, read->query, "conditions")
    {
        const char *fragment = use_fragment(subject, read, condition);
        gboolean is_there = !use_is_local(read, condition);

        member_foreach(other, write->query, "conditions")
            is_there |= use_fragment(subject, write, other) == fragment;
        missing = is_there ? missing : subject_join(subject, missing, " AND ", fragment);
    }
    return missing;
}

void
add_guard(Recipe *recipe, const Use *write, const char *guard)
{
    Subject *subject = recipe->subject;
    const json_t *where = json_object_get(write->query, "where");
    Token returning = outline_find(write->sql, write->query, "returning");
    json_int_t end = member_number(where != NULL ? where : write->query, "end");
    gboolean is_or = member_is_true(where, "is_or");

    if (is_or)
        recipe_splice(recipe, write, member_number(where, "start"), member_number(where, "start"),
                      "(");
    if (where != NULL)
        recipe_splice(recipe, write, end, end,
                      subject_sql(subject, "%s AND %s", is_or ? ")" : "", guard));
    else if (returning.start != NULL)
        recipe_splice(recipe, write, returning.start - write->sql, returning.start - write->sql,
                      subject_sql(subject, "WHERE %s ", guard));
    else
        recipe_splice(recipe, write, end, end, subject_sql(subject, " WHERE %s", guard));
}

/* Whether the first item after RETURNING is a number, or a column that is never NULL. */
static gboolean
returns_value(const Use *write, Token returning)
{
    Token item = token_next(returning.end);

    while (*token_next(item.end).start == '.')
        item = token_next(token_next(item.end).end);

    Token next = token_next(item.end);

    if (strchr(",;", *next.start) == NULL && !token_is(next, "as"))
        return FALSE;

    g_autofree char *name = g_strndup(item.start, item.end - item.start);

    member_foreach(column, write->table, "columns")
        if (*name == '*' || token_has_name(name, member_text(column, "name")))
            return !member_is_true(column, "is_nullable");
    return g_ascii_isdigit(*name);
}

/* The condition that the write changed a row. */
static const char *
gate_of(Recipe *recipe, const Use *write)
{
    Subject *subject = recipe->subject;
    char **into = subject_step(subject, write->step)->into;
    json_int_t end = member_number(write->query, "end");
    Token returning = outline_find(write->sql, write->query, "returning");
    const char *name = GATE;

    for (int i = 2; scenario_has_name(subject->variant, name); i++)
        name = subject_text(subject, GATE "%d", i);
    if (into == NULL)
        recipe->steps[write->step].into = name;
    if (returning.start == NULL)
        recipe_splice(recipe, write, end, end, subject_sql(subject, " RETURNING 1"));
    else if (!returns_value(write, returning))
        recipe->is_refused = TRUE;
    return subject_text(subject, ":%s IS NOT NULL", into != NULL ? into[0] : name);
}

/* Those with the write's own condition rest on it; and if it has none, all that write. */
void
add_gates(Recipe *recipe, const Use *write)
{
    Subject *subject = recipe->subject;
    const Edit *edit = &recipe->steps[write->step];
    const char *when = subject_step(subject, write->step)->when.text;

    steps_foreach(step, subject,
                  edit->moved_before != NONE ? edit->moved_before : (int) write->step,
                  subject_span(subject, SPAN_WORK, write->step)->last)
    {
        const char *own = subject_step(subject, step)->when.text;

        if (step == (int) write->step || subject_is_control(subject, step) ||
            (when != NULL ? g_strcmp0(own, when) != 0 : !subject_may_write(subject, step)))
            continue;
        recipe->steps[step].when =
            when == NULL && own != NULL
                ? subject_text(subject, "%s AND (%s)", gate_of(recipe, write), own)
                : gate_of(recipe, write);
    }
}

/* A write that decides who goes on must come before any other. */
static void
add_claim(Recipe *recipe, const Use *read, const Use *write)
{
    steps_foreach(step, recipe->subject, read->step, write->step - 1)
        if (recipe->steps[write->step].moved_before == NONE &&
            subject_may_write(recipe->subject, step))
            recipe->steps[write->step].moved_before = step;
    add_gates(recipe, write);
}

/* A row as one step changed it, and as its session had last left it, or else as it was at first. */
typedef struct RowChange
{
    const Version *known;
    const Version *written;
    const Trace *trace;
} RowChange;

static gboolean
find_change(const Subject *subject, const Use *write, RowChange *change)
{
    guint session = subject_step(subject, write->step)->session;

    ptr_array_foreach(const Trace, trace, subject->traces)
    {
        const Version *known = NULL;

        ptr_array_foreach(const Version, version, trace->recording->versions)
        {
            int step = evidence_step_in(subject, trace, version->step);

            if (step == (int) write->step && known != NULL && known->row == version->row &&
                member_equals(write->table, "title", version->table))
            {
                *change = (RowChange){known, version, trace};
                return TRUE;
            }
            if (version->version == 0 ||
                (step != NONE && subject_step(subject, step)->session == session))
                known = version;
        }
    }
    return FALSE;
}

static const char *
value_of(const Version *version, const json_t *column)
{
    guint place;

    return g_ptr_array_find_with_equal_func(version->columns, member_text(column, "name"),
                                            g_str_equal, &place) &&
                   place < version->values->len
               ? version->values->pdata[place]
               : NULL;
}

/* Whether another session changed the column in the same row. */
static gboolean
is_contested(const Subject *subject, const Use *write, const json_t *column)
{
    RowChange change;

    if (!find_change(subject, write, &change))
        return FALSE;
    ptr_array_foreach(const Version, version, change.trace->recording->versions)
    {
        int step = evidence_step_in(subject, change.trace, version->step);

        if (version->row == change.written->row && step != NONE &&
            subject_step(subject, step)->session != subject_step(subject, write->step)->session &&
            g_strcmp0(value_of(version, column), value_of(change.known, column)) != 0)
            return TRUE;
    }
    return FALSE;
}

/* A read whose result the file does not use, and the write that follows it. */
typedef struct Pair
{
    Use read; /* its query is NULL if there is none */
    Use write;
} Pair;

static void
add_pair(GArray *pairs, const Pair *pair)
{
    array_foreach(const Pair, known, pairs)
        if (known->write.step == pair->write.step)
            return;
    g_array_append_val(pairs, *pair);
}

static GArray *
find_pairs(Subject *subject, const Evidence *evidence)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    Pair pair;

    array_foreach(const StaleRead, stale, evidence->stale_reads)
    {
        g_autoptr(GArray) uses = subject_uses(subject, stale->step, NULL, stale->table);

        if (uses->len == 0 || subject_may_write(subject, stale->step) ||
            !result_is_unused(subject->variant, stale->step))
            continue;
        pair.read = g_array_index(uses, Use, 0);
        if (find_write_after(subject, &pair.read, &pair.write))
            add_pair(pairs, &pair);
    }
    return pairs;
}

/* A broken invariant may need no stale read: a late UPDATE of one row is enough. */
static GArray *
find_blind_writes(Subject *subject, const Evidence *evidence)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    Pair pair = {0};
    int last = NONE;

    for (guint i = 0; i < subject->traces->len && last == NONE; i++)
    {
        const Trace *trace = subject->traces->pdata[i];

        ptr_array_foreach(const Check, check, trace->checks)
            for (int number = MIN(check->step, (int) trace->steps->len);
                 check->broken && last == NONE && number > 0; number--)
            {
                int step = evidence_step_in(subject, trace, number);

                if (step != NONE && bits_has(&evidence->steps, step) &&
                    subject_is_plain(subject, step, "update", NULL, &pair.write) &&
                    use_is_one_row(&pair.write))
                    last = step;
            }
    }
    for (guint step = 0; last != NONE && step < subject->variant->steps->len; step++)
        if (subject->shapes[step] == subject->shapes[last] &&
            subject_is_plain(subject, step, "update", NULL, &pair.write))
            add_pair(pairs, &pair);
    return pairs;
}

static Recipe *
add_guess(GPtrArray *recipes, Subject *subject, Rank rank, const char *title)
{
    Recipe *recipe = derive_add(recipes, subject, "guarded-update", rank, title);

    recipe->adds_logic = recipe->guesses_logic = recipe->turns_away = TRUE;
    recipe_assume(recipe, "a request whose write changes no row stops there, and then starts "
                          "again or reports the conflict");
    return recipe;
}

/* A DELETE needs no guard, and an UPDATE has one if the read asks about what the rival changes. */
static void
guard_by_read(GPtrArray *recipes, Subject *subject, const GArray *pairs)
{
    Recipe *recipe =
        add_guess(recipes, subject, RANK_STATEMENT,
                  "Make the check part of the write, and go on only if it changed a row");

    recipe_assume(recipe, "the write happens only if the read found the row");
    array_foreach(const Pair, pair, pairs)
    {
        const char *guard = NULL;

        member_foreach(condition, pair->read.query, "conditions")
            member_foreach(column, use_is_local(&pair->read, condition) ? condition : NULL,
                           "columns")
                if (is_contested(subject, &pair->write,
                                 table_column(pair->read.table, member_text(column, "name"))))
                    guard = conditions_missing(subject, &pair->read, &pair->write);
        if (member_equals(pair->write.query, "kind", "delete"))
            recipe->title = "Delete the row first, and go on only if there was one";
        else if (guard != NULL)
            add_guard(recipe, &pair->write, guard);
        else
            continue;
        add_claim(recipe, &pair->read, &pair->write);
    }
}

/* The write takes over the read's conditions, and any further guard.  If it cannot, the read stays.
 */
static void
drop_read(Recipe *recipe, const Pair *pair, const char *guard)
{
    Subject *subject = recipe->subject;
    gboolean has_read = pair->read.query != NULL;
    const char *missing = has_read ? conditions_missing(subject, &pair->read, &pair->write) : NULL;

    guard = guard != NULL ? subject_join(subject, missing, " AND ", guard) : missing;
    if (has_read)
        recipe->steps[pair->read.step].removed = TRUE;
    member_foreach(condition, pair->read.query, "conditions")
        recipe->steps[pair->read.step].removed &= use_is_local(&pair->read, condition);
    if (missing != NULL)
        recipe_assume(recipe, "the write happens only if the read found the row");
    if (guard == NULL)
        return;
    add_guard(recipe, &pair->write, guard);
    add_claim(recipe, has_read ? &pair->read : &pair->write, &pair->write);
}

static void
guard_by_limit(GPtrArray *recipes, Subject *subject, const GArray *pairs)
{
    Recipe *recipe = add_guess(recipes, subject, RANK_STATEMENT,
                               "Check the limit in the write, and go on only if it changed a row");

    array_foreach(const Pair, pair, pairs)
    {
        const char *guard = limits_guard(subject, &pair->write);

        if (guard != NULL && pair->read.query != NULL)
            recipe_assume(recipe, "the application needs the read only to check that limit");
        if (guard != NULL)
            drop_read(recipe, pair, guard);
    }
}

static void
guard_by_column(GPtrArray *recipes, Subject *subject, const GArray *pairs, const json_t *column)
{
    const char *name = member_text(column, "quoted");
    Recipe *recipe = add_guess(
        recipes, subject, RANK_GUESS,
        subject_text(subject, "Write only if %s is unchanged, and go on only if it was", name));
    RowChange change;

    recipe_assume(recipe, subject_text(subject,
                                       "the application knows the value of %s that it last saw, "
                                       "which is written here as a literal",
                                       name));
    array_foreach(const Pair, pair, pairs)
    {
        if (table_column(pair->write.table, member_text(column, "name")) != column ||
            !find_change(subject, &pair->write, &change))
            continue;

        const char *value = value_of(change.known, column);

        if (member_equals(column, "type", "bool") && value != NULL)
            value = *value == 't' ? "true" : "false";
        add_guard(recipe, &pair->write,
                  value == NULL
                      ? subject_sql(subject, "%s IS NULL", name)
                      : subject_text(subject, "%s = %s", name,
                                     subject_literal(subject, value,
                                                     member_is_true(column, "is_number") ||
                                                         member_equals(column, "type", "bool"))));
        add_claim(recipe, pair->read.query != NULL ? &pair->read : &pair->write, &pair->write);
    }
}

/* The later columns come first, since a version or an owner tends to be one.  Times come last. */
static void
guard_by_columns(GPtrArray *recipes, Subject *subject, const GArray *pairs)
{
    const json_t *table = pairs->len > 0 ? g_array_index(pairs, Pair, 0).write.table : NULL;
    guint count = 0;

    for (int times = FALSE; times <= TRUE; times++)
        for (gsize i = member_count(table, "columns"); i-- > 0;)
        {
            const json_t *column = json_array_get(json_object_get(table, "columns"), i);
            gboolean contested = FALSE;

            array_foreach(const Pair, pair, pairs)
                contested |= member_equals(pair->write.query, "kind", "update") &&
                             is_contested(subject, &pair->write, column);
            if (contested && times == g_str_has_prefix(member_text(column, "type"), "timestamp") &&
                count++ < MAX_GUARDS)
                guard_by_column(recipes, subject, pairs, column);
        }
}

/* Does an outcome of the real application say what the column must come to? */
static gboolean
is_borne_out(const Subject *subject, const json_t *column)
{
    json_t *names = json_object();
    g_autofree char *name = g_ascii_strdown(member_text(column, "name"), -1);

    ptr_array_foreach(const char, outcome, subject->outcomes)
        token_add_names(outcome, names);

    gboolean is_named = json_object_get(names, name) != NULL;

    json_decref(names);
    return is_named;
}

static int
decimals(const char *number)
{
    return strchr(number, '.') != NULL ? (int) strlen(strchr(number, '.') + 1) : 0;
}

/* Takes each literal that an UPDATE puts in a contested number for the old value plus a constant.
 */
static void
add_by_difference(Recipe *recipe, const Pair *pair)
{
    Subject *subject = recipe->subject;
    RowChange change;

    member_foreach(target, find_change(subject, &pair->write, &change) ? pair->write.query : NULL,
                   "targets")
    {
        const json_t *column = table_column(pair->write.table, member_text(target, "name"));
        const char *before = value_of(change.known, column);
        const char *after = value_of(change.written, column);

        if (!member_is_true(column, "is_number") || member_text(column, "drawn_in") != NULL ||
            member_count(target, "columns") > 0 || before == NULL || after == NULL ||
            g_str_equal(before, after) || !is_contested(subject, &pair->write, column))
            continue;

        double difference = g_ascii_strtod(after, NULL) - g_ascii_strtod(before, NULL);
        const char *format =
            subject_text(subject, "%%.%df", MAX(decimals(before), decimals(after)));
        char amount[G_ASCII_DTOSTR_BUF_SIZE];
        const char *value = subject_text(
            subject, "%s %c %s", member_text(column, "quoted"), difference < 0 ? '-' : '+',
            g_ascii_formatd(amount, sizeof(amount), format, ABS(difference)));

        recipe_splice(recipe, &pair->write, member_number(target, "start"),
                      member_number(target, "end"), value);
        recipe_assume(recipe, subject_text(subject,
                                           "the application computed %s as %s, and needs "
                                           "the read for nothing else",
                                           after, value));
        recipe->rank = is_borne_out(subject, column) ? recipe->rank : RANK_GUESS;
    }
    if (recipe->steps[pair->write.step].splices->len > 0)
        drop_read(recipe, pair, NULL);
}

DERIVER(derive_guards)
{
    g_autoptr(GArray) pairs = find_pairs(subject, evidence);
    g_autoptr(GArray) blind = find_blind_writes(subject, evidence);

    guard_by_limit(recipes, subject, pairs->len > 0 ? pairs : blind);
    guard_by_read(recipes, subject, pairs);
    guard_by_columns(recipes, subject, pairs->len > 0 ? pairs : blind);

    Recipe *recipe = derive_add(recipes, subject, "atomic-update", RANK_STATEMENT,
                                "Compute the new value in the UPDATE itself");

    recipe->adds_logic = recipe->guesses_logic = TRUE;
    array_foreach(const Pair, pair, pairs)
        add_by_difference(recipe, pair);
}

/*
 * A constraint that forbids what a lookup checks for.  The lookup's conditions define it: those
 * that compare with a value give its key, and those that ask for a state make it partial.
 */
#include "fix/derive.h"

typedef struct Constraint
{
    const char *key;       /* as in an index */
    const char *operators; /* as in an exclusion constraint */
    const char *predicate;
    const char *name;
    gboolean overlaps;
    const json_t *column;    /* if the key is that alone */
    const json_t *bounds[2]; /* the columns that must be below a value, and above one */
    gboolean is_closed[2];
} Constraint;

static const char *const range_types[][2] = {{"timestamptz", "tstzrange"}, {"timestamp", "tsrange"},
                                             {"date", "daterange"},        {"int4", "int4range"},
                                             {"int8", "int8range"},        {"numeric", "numrange"}};

static void
add_element(Subject *subject, Constraint *constraint, const char *element, const char *sign,
            const char *name)
{
    constraint->key = subject_join(subject, constraint->key, ", ", element);
    constraint->operators = subject_join(subject, constraint->operators, ", ",
                                         subject_sql(subject, "%s WITH %s", element, sign));
    constraint->name = subject_join(subject, constraint->name, "_", name);
    constraint->overlaps |= !g_str_equal(sign, "=");
}

static gboolean
identifies_row(const json_t *table, const json_t *column)
{
    member_foreach(key, table, "keys")
        member_foreach(name, key, "columns")
            if (member_equals(column, "name", json_string_value(name)) &&
                (member_is_true(key, "is_primary") || member_count(key, "columns") == 1))
                return TRUE;
    return FALSE;
}

/* Returns FALSE for a condition that no constraint can stand for. */
static gboolean
add_condition(Subject *subject, Constraint *constraint, const Use *use, const json_t *condition)
{
    const json_t *value;
    const json_t *own = use_compares(use, condition, &value);
    const json_t *column = use_column(use, own);
    const char *sign = own != NULL ? member_text(condition, "operator") : "";
    gboolean is_fixed =
        use_is_local(use, condition) && member_count(condition, "calls") == 0 &&
        !token_has_name(subject_inline(subject, use->step, member_text(condition, "text")),
                        "current_timestamp") &&
        (!member_is_true(condition, "has_parameter") ||
         subject_step(subject, use->step)->arguments != NULL);

    if (is_fixed && member_is_true(column, "is_state"))
        sign = "";
    if (g_str_equal(sign, "=") || g_str_equal(sign, "&&"))
    {
        const char *text = use_fragment(subject, use, own);

        constraint->column = constraint->key == NULL ? column : NULL;
        add_element(subject, constraint,
                    column != NULL ? member_text(column, "quoted")
                                   : subject_text(subject, "(%s)", text),
                    sign, member_text(json_array_get(json_object_get(own, "columns"), 0), "name"));
    }
    else if (column != NULL && (*sign == '<' || *sign == '>') && sign[1] != '>')
    {
        int side = (*sign == '>') == (own == json_object_get(condition, "left"));

        constraint->bounds[side] = column;
        constraint->is_closed[side] = sign[1] == '=';
    }
    else if (g_str_equal(sign, "<>") && identifies_row(use->table, column))
        return TRUE; /* as in "id <> 7", by which a row leaves itself out */
    else if (is_fixed)
        constraint->predicate = subject_join(subject, constraint->predicate, " AND ",
                                             use_fragment(subject, use, condition));
    else
        return FALSE;
    return TRUE;
}

/* "starts < :end AND ends > :start" asks whether two ranges overlap. */
static gboolean
add_range(Subject *subject, Constraint *constraint)
{
    const json_t *lower = constraint->bounds[0];
    const json_t *upper = constraint->bounds[1];

    if (constraint->is_closed[0] != constraint->is_closed[1])
        return FALSE;
    for (gsize i = 0; upper != NULL && upper != lower && i < G_N_ELEMENTS(range_types); i++)
        if (member_equals(lower, "type", range_types[i][0]))
        {
            add_element(subject, constraint,
                        subject_text(subject, "%s(%s, %s%s)", range_types[i][1],
                                     member_text(lower, "quoted"), member_text(upper, "quoted"),
                                     constraint->is_closed[0] ? ", '[]'" : ""),
                        "&&", member_text(lower, "name"));
            return TRUE;
        }
    return lower == NULL && upper == NULL;
}

static gboolean
find_constraint(Subject *subject, const Use *use, Constraint *constraint)
{
    *constraint = (Constraint){.name = member_text(use->table, "name")};
    if (!member_equals(use->query, "kind", "select") || use_is_one_row(use) ||
        intent_aggregates(subject, use->query, NULL))
        return FALSE;
    member_foreach(condition, use->query, "conditions")
        if (!add_condition(subject, constraint, use, condition))
            return FALSE;
    return add_range(subject, constraint) && constraint->key != NULL;
}

/* What the writes after the lookup ask of it.  One that needs it to find nothing settles it. */
static Question
question_of_writes(Subject *subject, const Use *lookup)
{
    Question question = ASKS_NOTHING;

    steps_foreach(step, subject, lookup->step, subject_span(subject, SPAN_WORK, lookup->step)->last)
    {
        Question own =
            step != (int) lookup->step && subject_may_write(subject, step)
                ? intent_question(subject, lookup, subject_step(subject, step)->when.text)
                : ASKS_NOTHING;

        if (own == ASKS_IF_ABSENT)
            return own;
        question = MAX(question, own);
    }
    return question;
}

/*
 * A list that happens to be empty looks like a row that is missing.  The signs of a list are that
 * it is counted or its last is taken, that an owner's id finds it, and that its new rows differ.
 */
static gboolean
may_be_list(Subject *subject, const Use *lookup, const Constraint *constraint)
{
    gboolean takes_last = outline_find(lookup->sql, lookup->query, "desc").start != NULL;
    gboolean has_owner = constraint->column != NULL && constraint->predicate == NULL &&
                         !constraint->overlaps &&
                         (member_is_true(constraint->column, "is_number") ||
                          intent_refers(lookup->table, constraint->column, NULL));
    gboolean is_judged = subject->outcomes->len + subject->variant->invariants->len > 0;
    gboolean differs = FALSE;
    Use insert;

    steps_foreach(step, subject, lookup->step, subject_span(subject, SPAN_WORK, lookup->step)->last)
        if (subject_is_plain(subject, step, "insert", lookup->table, &insert))
        {
            g_autoptr(GPtrArray) own = intent_own_values(subject, &insert, NULL);

            differs |= own->len > 0;
        }
    return (has_owner && (takes_last || intent_aggregates(subject, lookup->query, "count"))) ||
           (differs && !is_judged && (has_owner || takes_last));
}

static const char *
name_for(Subject *subject, const Constraint *constraint)
{
    return derive_name(subject, constraint->name, constraint->overlaps ? "excl" : "key");
}

static void
add_definition(Recipe *recipe, const char *sql)
{
    if (!g_ptr_array_find(recipe->definitions, sql, NULL))
        g_ptr_array_add(recipe->definitions, (char *) sql);
}

/* Returns what names it after ON CONFLICT. */
static const char *
define(Recipe *recipe, const json_t *table, const Constraint *constraint)
{
    Subject *subject = recipe->subject;
    const char *title = member_text(table, "title");
    const char *name = name_for(subject, constraint);
    const char *target = subject_text(subject, "(%s)", constraint->key);
    const char *sql;

    recipe->object = name;
    if (constraint->overlaps)
    {
        if (strstr(constraint->operators, " =") != NULL)
            add_definition(recipe,
                           subject_sql(subject, "CREATE EXTENSION IF NOT EXISTS btree_gist;"));
        recipe->title = "Add an exclusion constraint, and handle the conflict";
        target = subject_sql(subject, "ON CONSTRAINT %s", name);
        sql = subject_sql(subject, "ALTER TABLE %s ADD CONSTRAINT %s EXCLUDE USING gist (%s)",
                          title, name, constraint->operators);
        if (constraint->predicate != NULL)
            sql = subject_sql(subject, "%s WHERE (%s)", sql, constraint->predicate);
    }
    else
    {
        if (constraint->predicate != NULL)
            target = subject_sql(subject, "%s WHERE %s", target, constraint->predicate);
        sql = subject_sql(subject, "CREATE UNIQUE INDEX %s ON %s %s", name, title, target);
    }
    add_definition(recipe, subject_text(subject, "%s;", sql));
    return target;
}

/* Only an INSERT can give way.  An UPDATE fails, and so does a function that is left as it is. */
static void
let_fail(Recipe *recipe, const Use *lookup, const char *sqlstate)
{
    Subject *subject = recipe->subject;

    steps_foreach(step, subject, lookup->step, subject_span(subject, SPAN_WORK, lookup->step)->last)
        if (subject_may_write(subject, step))
            recipe->steps[step].may_fail = sqlstate;
    recipe_assume(recipe, subject_text(subject,
                                       "the application takes error %s to mean that "
                                       "another request came first",
                                       sqlstate));
    if (!subject_may_write(subject, lookup->step) &&
        result_is_unused(subject->variant, lookup->step))
    {
        recipe->guesses_logic = TRUE;
        recipe_assume(recipe, "the write happens only if the read found nothing");
    }
}

static Recipe *
recipe_for(GPtrArray *recipes, Subject *subject, const char *id)
{
    ptr_array_foreach(Recipe, recipe, recipes)
        if (recipe->id == id)
            return recipe;

    Recipe *recipe = derive_add(recipes, subject, "unique-index", RANK_CONSTRAINT,
                                "Add a unique index, and handle the conflict");

    recipe->id = id;
    recipe->adds_logic = recipe->turns_away = TRUE;
    return recipe;
}

DERIVER(derive_constraints)
{
    array_foreach(const StaleRead, stale, evidence->stale_reads)
    {
        g_autoptr(GArray) uses = subject_uses(subject, stale->step, stale->sql, stale->table);
        Constraint constraint;

        array_foreach(const Use, use, uses)
        {
            Question question = question_of_writes(subject, use);

            if (!stale->found_nothing || evidence->duplicate != NULL || question == ASKS_MORE ||
                !find_constraint(subject, use, &constraint))
                continue;

            Recipe *recipe = recipe_for(recipes, subject, name_for(subject, &constraint));
            const char *target = define(recipe, use->table, &constraint);
            gboolean counts_children = intent_aggregates(subject, use->query, "count") &&
                                       intent_refers(use->table, constraint.column, NULL);

            if ((question != ASKS_IF_ABSENT || counts_children) &&
                may_be_list(subject, use, &constraint))
            {
                recipe->rank = RANK_RISKY_GUESS;
                recipe_assume(recipe,
                              subject_text(subject, "%s never needs two rows with the same %s",
                                           member_text(use->table, "title"), constraint.key));
            }
            if (stale->sql != NULL || !handle_conflicts(recipe, use, target))
                let_fail(recipe, use, constraint.overlaps ? SQLSTATE_EXCLUSION : SQLSTATE_UNIQUE);
        }
    }
}

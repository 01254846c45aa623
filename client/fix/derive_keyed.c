/*
 * Locks on something that stands for all the rows at stake: their parent, or a name.
 *
 * Such a lock must follow one rule that the application can apply: "the parent that this column
 * names", or "the value of this column".  Each piece of work gets its key from its own SQL by that
 * rule, and never from a value that only the counterexample knows.
 */
#include "fix/derive.h"

#include "scenario/bind.h"

/* Does the SQL use a variable that is set by this step or a later one of the span? */
static gboolean
comes_later(const Subject *subject, const Span *span, guint place, const char *sql)
{
    steps_foreach(step, subject, place, span->last)
        for (char **name = subject_step(subject, step)->into; name != NULL && *name != NULL; name++)
            if (bind_uses(sql, *name))
                return TRUE;
    return FALSE;
}

/* What the span's statements give as the column's value, and is known before that step. */
static const char *
value_in(Subject *subject, const Span *span, guint place, const json_t *table, const char *column)
{
    steps_foreach(step, subject, span->first, span->last)
    {
        g_autoptr(GArray) uses = subject_uses(subject, step, NULL, table);

        array_foreach(const Use, use, uses)
        {
            const json_t *term = use_value_of(use, column);
            const char *value = term != NULL ? use_fragment(subject, use, term) : NULL;

            if (value != NULL && member_count(term, "columns") + member_count(term, "calls") == 0 &&
                !member_is_true(term, "has_subquery") && !token_is(token_next(value), "null") &&
                !comes_later(subject, span, place, value))
                return value;
        }
    }
    return NULL;
}

/* The span's first step that collides or names one of the tables, either of which may be NULL. */
static guint
first_use(Subject *subject, const Evidence *evidence, const Span *span, const json_t *table,
          const json_t *other)
{
    steps_foreach(step, subject, span->first, span->last)
    {
        g_autoptr(GArray) uses = subject_uses(subject, step, NULL, NULL);

        if (bits_has(&evidence->steps, step) && !subject_is_control(subject, step))
            return step;
        array_foreach(const Use, use, uses)
            if (use->table != NULL && (use->table == table || use->table == other))
                return step;
    }
    return span->last;
}

/* The value's first token, with a variable's first value for it; NULL if a step sets that. */
static const char *
known_value(Subject *subject, const Span *span, const char *value)
{
    g_autoptr(GPtrArray) variables = bind_first_variables(subject->variant, span->session);
    g_autoptr(Bound) bound = bind_sql(value, NULL, variables);
    const Value *used = bound->used->len > 0 ? bound->used->pdata[0] : NULL;
    Token first = token_next(value);
    int quotes = *first.start == '\'';

    if (used != NULL)
        return used->text != NULL ? subject_text(subject, "%s", used->text) : NULL;
    return subject_text(subject, "%.*s", (int) (first.end - first.start) - 2 * quotes,
                        first.start + quotes);
}

/*
 * A new array of the column's value in each span; NULL if one has none, or if no two sessions
 * can have the same.  A span that names only the parent may give the parent's column.
 */
static GPtrArray *
keys_of(Subject *subject, const Evidence *evidence, const GPtrArray *spans, const json_t *table,
        const char *column, const json_t *parent, const char *parent_column)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    gboolean may_meet = FALSE;

    ptr_array_foreach(const Span, span, spans)
    {
        guint place = first_use(subject, evidence, span, table, parent);
        const char *key = value_in(subject, span, place, table, column);

        if (key == NULL && parent != NULL)
            key = value_in(subject, span, place, parent, parent_column);
        if (key == NULL)
            return NULL;
        ptr_array_foreach(const char, other_key, keys)
        {
            const Span *other = spans->pdata[other_key_index];
            const char *a = known_value(subject, span, key);
            const char *b = known_value(subject, other, other_key);

            may_meet |= other->session != span->session && (a == NULL || b == NULL || a == b);
        }
        g_ptr_array_add(keys, (char *) key);
    }
    return may_meet ? g_steal_pointer(&keys) : NULL;
}

static const char *
quoted(const json_t *table, const char *column)
{
    return member_text(table_column(table, column), "quoted");
}

static void
lock_parent(Recipe *recipe, const Evidence *evidence, guint place, const json_t *parent,
            const char *filter, gboolean is_one_row)
{
    Subject *subject = recipe->subject;

    recipe_add_before(recipe, place,
                      row_lock_query(subject, parent, NULL, filter, is_one_row,
                                     row_lock_for(subject, place, parent)));
    recipe_enclose(recipe, place, &evidence->steps);
}

/* A foreign key, by its last column: those before it are a tenant's or a partition's. */
typedef struct Link
{
    const json_t *child;
    const char *column;
    const json_t *parent;
    const char *parent_column;
} Link;

static const char *
last_name(const json_t *reference, const char *list)
{
    return json_string_value(
        json_array_get(json_object_get(reference, list), member_count(reference, list) - 1));
}

/* A filter for the parents of the rows that the step names, or NULL. */
static const char *
parents_of(Subject *subject, const Link *link, guint step)
{
    g_autoptr(GArray) uses = subject_uses(subject, step, NULL, link->child);
    const char *filter = uses->len > 0 ? use_filter(subject, &g_array_index(uses, Use, 0)) : NULL;

    return filter == NULL ? NULL
                          : subject_sql(subject, "%s IN (SELECT %s FROM %s WHERE %s)",
                                        quoted(link->parent, link->parent_column),
                                        quoted(link->child, link->column),
                                        member_text(link->child, "title"), filter);
}

static void
derive_from_link(GPtrArray *recipes, Subject *subject, const Evidence *evidence,
                 const GPtrArray *spans, const Link *link)
{
    g_autoptr(GPtrArray) keys =
        keys_of(subject, evidence, spans, link->child, link->column,
                link->parent != link->child ? link->parent : NULL, link->parent_column);
    Recipe *recipe = derive_add(
        recipes, subject, "parent-lock", RANK_PARENT_ROW,
        subject_text(subject, "Lock the parent row first, which %s.%s names",
                     member_text(link->child, "title"), quoted(link->child, link->column)));

    ptr_array_foreach(const Span, span, spans)
    {
        guint place = first_use(subject, evidence, span, link->child, link->parent);
        const char *filter = keys != NULL ? subject_text(subject, "%s = %s",
                                                         quoted(link->parent, link->parent_column),
                                                         (char *) keys->pdata[span_index])
                                          : parents_of(subject, link, place);

        if (filter == NULL)
        {
            g_ptr_array_remove(recipes, recipe);
            return;
        }
        lock_parent(recipe, evidence, place, link->parent, filter, keys != NULL);
    }
}

/* A change to a tree can touch any of its rows.  The column tells one tree from another. */
static void
derive_root_lock(GPtrArray *recipes, Subject *subject, const Evidence *evidence,
                 const GPtrArray *spans, const Link *link, const char *column)
{
    const json_t *table = link->child;
    g_autoptr(GPtrArray) keys =
        column != NULL ? keys_of(subject, evidence, spans, table, column, NULL, NULL) : NULL;

    if (column != NULL && keys == NULL)
        return;

    Recipe *recipe = derive_add(recipes, subject, "parent-lock", RANK_ROW_FOR_PHANTOM,
                                "Lock the root of the tree first");

    recipe->id = column != NULL ? column : recipe->id;
    ptr_array_foreach(const Span, span, spans)
    {
        const char *filter = subject_sql(subject, "%s IS NULL", quoted(table, link->column));

        if (keys != NULL)
            filter = subject_sql(subject, "%s AND %s = %s", filter, quoted(table, column),
                                 (char *) keys->pdata[span_index]);
        lock_parent(recipe, evidence, first_use(subject, evidence, span, table, NULL), table,
                    filter, FALSE);
    }
}

/* Whether the spans find rows by the column, and never update it: a key must stay with its rows. */
static gboolean
is_looked_up(Subject *subject, const GPtrArray *spans, const json_t *table, const char *column)
{
    guint count = 0;

    ptr_array_foreach(const Span, span, spans)
        steps_foreach(step, subject, span->first, span->last)
        {
            g_autoptr(GArray) uses = subject_uses(subject, step, NULL, table);

            array_foreach(const Use, use, uses)
                member_foreach(target,
                               member_equals(use->query, "kind", "update") ? use->query : NULL,
                               "targets")
                    if (member_equals(target, "name", column))
                        return FALSE;
            array_foreach(const Use, use, uses)
                count += !member_equals(use->query, "kind", "insert") && use_value_of(use, column);
        }
    return count > 0;
}

DERIVER(derive_parent_locks)
{
    g_autoptr(GPtrArray) spans = evidence_spans(evidence, subject, SPAN_WORK);

    ptr_array_foreach(const char, title, evidence->tables)
        member_foreach(reference, evidence->table_mode ? NULL : subject_table(subject, title),
                       "references")
        {
            Link link = {subject_table(subject, title), last_name(reference, "columns"),
                         subject_table(subject, member_text(reference, "parent")),
                         last_name(reference, "parent_columns")};

            derive_from_link(recipes, subject, evidence, spans, &link);
            if (link.parent != link.child)
                continue;
            member_foreach(column, link.child, "columns")
                if (!member_equals(column, "name", link.column) &&
                    !member_equals(column, "name", link.parent_column) &&
                    is_looked_up(subject, spans, link.child, member_text(column, "name")))
                    derive_root_lock(recipes, subject, evidence, spans, &link,
                                     member_text(column, "name"));
            derive_root_lock(recipes, subject, evidence, spans, &link, NULL);
        }
}

/* Outside a transaction the call would count as one that committed.  The lock survives. */
static const char *
session_call(Subject *subject, const char *function, const char *key)
{
    const char *sql = subject_sql(subject, "SELECT %s(hashtext(%s))", function, key);

    ptr_array_foreach(const Invariant, invariant, subject->variant->invariants)
        if (bind_uses(invariant->sql.text, VARIABLE_COMMITTED))
            return subject_sql(subject, "BEGIN; %s; ROLLBACK", sql);
    return sql;
}

/* Above READ COMMITTED, the query that waits for the lock would take the snapshot before it does.
 */
static void
lock_span(Recipe *recipe, const Evidence *evidence, const Span *span, guint place, const char *key)
{
    Subject *subject = recipe->subject;
    const Span *transaction = subject_span(subject, SPAN_TRANSACTION, place);
    const char *sql = subject_sql(subject, "SELECT pg_advisory_xact_lock(hashtext(%s))", key);
    gboolean is_split = FALSE;

    steps_foreach(step, subject, transaction->last, span->last)
        is_split |= transaction->opened >= 0 && step > (int) transaction->last &&
                    subject_may_write(subject, step);
    if (is_split || evidence->width > 0 ||
        MAX(evidence->level, recipe->level) > LEVEL_READ_COMMITTED)
    {
        recipe->steps[span->first].ahead = session_call(subject, "pg_advisory_lock", key);
        recipe->steps[span->last].behind = session_call(subject, "pg_advisory_unlock", key);
        recipe->rank = MAX(recipe->rank, RANK_SESSION);
    }
    else if (transaction->opened >= 0 && !comes_later(subject, span, transaction->opened, key))
        recipe_add_after(recipe, transaction->opened, sql);
    else
    {
        recipe_add_before(recipe, place, sql);
        recipe_enclose(recipe, place, &evidence->steps);
    }
}

void
add_advisory_lock(Recipe *recipe, const Evidence *evidence, const char *name)
{
    Subject *subject = recipe->subject;
    gboolean is_whole = evidence->width == EVIDENCE_MAX_WIDTH;
    g_autoptr(GPtrArray) spans =
        evidence_spans(evidence, subject, is_whole ? SPAN_SESSION : SPAN_WORK);

    recipe->widens = TRUE;
    if (is_whole)
        recipe->title = subject_text(subject, "%s, for the whole session", recipe->title);
    ptr_array_foreach(const Span, span, spans)
        lock_span(recipe, evidence, span, first_use(subject, evidence, span, NULL, NULL),
                  subject_literal(subject, name, FALSE));
}

static void
derive_keyed_lock(GPtrArray *recipes, Subject *subject, const Evidence *evidence,
                  const GPtrArray *spans, const json_t *table, const char *column)
{
    g_autoptr(GPtrArray) keys = keys_of(subject, evidence, spans, table, column, NULL, NULL);

    if (keys == NULL)
        return;

    const char *name =
        subject_text(subject, "%s.%s", member_text(table, "title"), quoted(table, column));
    const char *prefix = subject_literal(subject, subject_text(subject, "%s=", name), FALSE);
    Recipe *recipe =
        derive_add(recipes, subject, "advisory-lock", RANK_KEY,
                   subject_text(subject, "Take an advisory lock on the value of %s", name));

    ptr_array_foreach(const Span, span, spans)
    {
        const char *key = keys->pdata[span_index];
        gboolean is_simple = *token_next(token_next(key).end).start == '\0';

        lock_span(recipe, evidence, span, first_use(subject, evidence, span, table, NULL),
                  subject_text(subject, is_simple ? "%s || %s" : "%s || (%s)", prefix, key));
    }
}

/* Of a table's columns, the later ones are the less likely to be a tenant's, which many share. */
DERIVER(derive_advisory_locks)
{
    g_autoptr(GPtrArray) spans = evidence_spans(evidence, subject, SPAN_WORK);

    ptr_array_foreach(const char, title, evidence->tables)
    {
        const json_t *table = subject_table(subject, title);

        for (gsize i = member_count(table, "columns"); i-- > 0;)
        {
            const json_t *column = json_array_get(json_object_get(table, "columns"), i);

            if (!member_is_true(column, "is_state") &&
                is_looked_up(subject, spans, table, member_text(column, "name")))
                derive_keyed_lock(recipes, subject, evidence, spans, table,
                                  member_text(column, "name"));
        }
    }
    if (evidence->tables->len > 0)
        add_advisory_lock(derive_add(recipes, subject, "advisory-lock", RANK_TABLE,
                                     "Take one advisory lock for the whole table"),
                          evidence, evidence->tables->pdata[0]);
}

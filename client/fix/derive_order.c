/*
 * Remedies for a deadlock that have every transaction take its locks in one order.
 */
#include "fix/derive.h"

#include "sql/rewrite.h"

/* A new array of the uses by which the span locks rows of the table. */
static GArray *
find_lockers(Subject *subject, const Span *span, const json_t *table)
{
    GArray *lockers = g_array_new(FALSE, FALSE, sizeof(Use));

    steps_foreach(step, subject, span->first, span->last)
    {
        g_autoptr(GArray) uses = subject_uses(subject, step, NULL, table);

        array_foreach(const Use, use, uses)
            if (member_number(use->query, "depth") == 0 &&
                (member_is_true(use->query, "is_locking") ||
                 (use_is_written(use) && !member_equals(use->query, "kind", "insert"))))
                g_array_append_val(lockers, *use);
    }
    return lockers;
}

static gboolean
has_condition(Subject *subject, const Use *use, const char *fragment)
{
    member_foreach(condition, use->query, "conditions")
        if (use_fragment(subject, use, condition) == fragment)
            return TRUE;
    return FALSE;
}

static gboolean
all_have(Subject *subject, const GArray *uses, const char *fragment)
{
    array_foreach(const Use, use, uses)
        if (!has_condition(subject, use, fragment))
            return FALSE;
    return TRUE;
}

/* What one statement asks of its rows that not all do. */
typedef struct Selection
{
    const char *filter;
    const json_t *column; /* if that is only "column = value" */
    const char *value;
} Selection;

static Selection
selection_of(Subject *subject, const GArray *uses, const Use *use, const char **common)
{
    Selection own = {0};
    const json_t *value;

    *common = NULL;
    member_foreach(condition, use->query, "conditions")
    {
        const char *fragment = use_fragment(subject, use, condition);
        const json_t *column = use_column(use, use_compares(use, condition, &value));

        if (!use_is_local(use, condition) && !member_is_true(condition, "is_in"))
            continue;
        if (all_have(subject, uses, fragment))
        {
            *common = subject_join(subject, *common, " AND ", fragment);
            continue;
        }
        own.column =
            own.filter == NULL && member_equals(condition, "operator", "=") ? column : NULL;
        own.value = own.column != NULL ? use_fragment(subject, use, value) : NULL;
        own.filter = subject_join(subject, own.filter, " AND ", fragment);
    }
    return own;
}

/* A filter for all the rows that any of them locks, or NULL for the whole table. */
static const char *
unite(Subject *subject, const GArray *uses, gboolean *is_one_filter)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const json_t *column = NULL;
    const char *common = NULL;
    const char *either = NULL;
    const char *values = NULL;
    gboolean is_bounded = TRUE;

    array_foreach(const Use, use, uses)
    {
        Selection own = selection_of(subject, uses, use, &common);

        is_bounded &= own.filter != NULL;
        if (!g_hash_table_add(seen, (char *) own.filter) || own.filter == NULL)
            continue;
        column = either == NULL || own.column == column ? own.column : NULL;
        values = column != NULL ? subject_join(subject, values, ", ", own.value) : NULL;
        either = subject_join(subject, either, " OR ", subject_text(subject, "(%s)", own.filter));
    }
    *is_one_filter = g_hash_table_size(seen) == 1;
    if (!is_bounded)
        return common;
    either = column != NULL
                 ? subject_sql(subject, "%s IN (%s)", member_text(column, "quoted"), values)
             : common != NULL ? subject_text(subject, "(%s)", either)
                              : either;
    return common != NULL ? subject_join(subject, either, " AND ", common) : either;
}

/* Locks up front the tables' rows, as far down the list as the span would take them out of turn. */
static void
order_span(Recipe *recipe, const Span *span, const GPtrArray *tables)
{
    Subject *subject = recipe->subject;
    g_autoptr(GPtrArray) queries = g_ptr_array_new();
    guint first = G_MAXUINT;
    guint needed = 0;

    for (guint i = tables->len; i-- > 0;)
    {
        g_autoptr(GArray) uses = find_lockers(subject, span, tables->pdata[i]);
        const Use *use = uses->len > 0 ? &g_array_index(uses, Use, 0) : NULL;
        gboolean is_one_filter;

        if (use == NULL)
            continue;

        const char *filter = unite(subject, uses, &is_one_filter);
        gboolean is_one_row = is_one_filter && use_is_one_row(use);

        needed +=
            needed > 0 || first < use->step || !is_one_filter || (!is_one_row && tables->len == 1);
        first = MIN(first, use->step);
        g_ptr_array_insert(queries, 0,
                           (char *) row_lock_query(
                               subject, use->table, member_text(use->source, "quoted_alias"),
                               filter, is_one_row, row_lock_for(subject, use->step, use->table)));
    }
    for (guint i = 0; i < needed; i++)
        recipe_add_before(recipe, first, queries->pdata[i]);
    if (needed > 0)
        recipe_enclose(recipe, first, NULL);
}

static int
by_text(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *) a, *(char *const *) b);
}

/* Sorts by the columns of the table's first key, or else by whole rows. */
static void
sort_rows(Recipe *recipe, const Use *insert)
{
    Subject *subject = recipe->subject;
    g_autoptr(GArray) rows = rewrite_find_rows(insert->sql);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    const json_t *key = json_array_get(json_object_get(insert->table, "keys"), 0);
    const char *name = json_string_value(json_array_get(json_object_get(key, "columns"), 0));
    const json_t *value = name != NULL ? use_value_of(insert, name) : NULL;
    guint position = 0;

    member_foreach(target, insert->query, "targets")
        position = target == value ? target_index : position;
    array_foreach(const Token, row, rows)
    {
        Token token = token_next(row->start + 1);

        for (guint commas = 0; commas < position && token.start < row->end;
             token = token_next(token_close(token).end))
            commas += *token.start == ',';

        const char *rest = subject_inline(
            subject, insert->step,
            subject_text(subject, "%.*s", (int) MAX(row->end - token.start, 0), token.start));

        /* The count of leading digits comes first, so that 9 is before 10. */
        g_ptr_array_add(sorted,
                        (char *) subject_text(subject, "%03zu%s\1%.*s", strspn(rest, "0123456789"),
                                              rest, (int) (row->end - row->start), row->start));
    }
    g_ptr_array_sort(sorted, by_text);
    array_foreach(const Token, row, rows)
        recipe_splice(recipe, insert, row->start - insert->sql, row->end - insert->sql,
                      strchr(sorted->pdata[row_index], '\1') + 1);
}

static gboolean
refers_to(const json_t *child, const json_t *parent)
{
    member_foreach(reference, child, "references")
        if (member_equals(reference, "parent", member_text(parent, "title")))
            return TRUE;
    return FALSE;
}

/* A new array of the tables at stake: parents before their children, and otherwise by name. */
static GPtrArray *
tables_in_order(const Subject *subject, const Evidence *evidence)
{
    GPtrArray *tables = g_ptr_array_new();

    member_foreach(table, subject->schema, "tables")
    {
        guint place = 0;

        while (place < tables->len && !refers_to(tables->pdata[place], table))
            place++;
        if (g_ptr_array_find_with_equal_func(evidence->tables, member_text(table, "title"),
                                             g_str_equal, NULL))
            g_ptr_array_insert(tables, (int) place, table);
    }
    return tables;
}

static void
reverse(GPtrArray *items)
{
    for (guint i = 1; i < items->len; i++)
        g_ptr_array_insert(items, 0, g_ptr_array_steal_index(items, i));
}

/* A foreign key's check locks rows that no statement names, so either order may be the one. */
DERIVER(derive_lock_orders)
{
    if (evidence->kind != VIOLATION_DEADLOCK || evidence->table_mode != NULL)
        return;

    g_autoptr(GPtrArray) tables = tables_in_order(subject, evidence);
    g_autoptr(GPtrArray) spans = evidence_spans(evidence, subject, SPAN_TRANSACTION);
    Recipe *recipe = derive_add(recipes, subject, "lock-order", RANK_LOCK_ORDER,
                                "Insert the rows in the order of their keys");
    Use insert;

    bits_foreach(step, &evidence->steps)
        if (subject_is_plain(subject, step, "insert", NULL, &insert) &&
            member_number(insert.query, "rows") > 1)
            sort_rows(recipe, &insert);
    for (guint turn = 0; turn < MIN(tables->len, 2); turn++, reverse(tables))
    {
        recipe = derive_add(recipes, subject, "lock-order", RANK_LOCK_ORDER,
                            "Lock the rows first, in one order");
        recipe->id = turn == 0 ? "forwards" : "backwards";
        ptr_array_foreach(const Span, span, spans)
            order_span(recipe, span, tables);
    }
}

/* Moves to the front the tables that other statements name, in the order in which they do. */
static void
follow_queries(Subject *subject, const Evidence *evidence, GPtrArray *tables)
{
    guint known = 0;
    guint place;

    for (guint step = 0; step < subject->variant->steps->len; step++)
    {
        g_autoptr(GArray) uses = subject_uses(subject, step, NULL, NULL);
        gboolean migrates = FALSE;

        bits_foreach(locker, &evidence->table_lockers)
            migrates |=
                subject_step(subject, locker)->session == subject_step(subject, step)->session;
        array_foreach(const Use, use, uses)
            if (!migrates && g_ptr_array_find(tables, use->table, &place) && place >= known)
                g_ptr_array_insert(tables, (int) known++, g_ptr_array_steal_index(tables, place));
    }
}

DERIVER(derive_table_locks)
{
    g_autoptr(GPtrArray) tables = tables_in_order(subject, evidence);

    follow_queries(subject, evidence, tables);
    for (guint turn = 0; evidence->table_mode != NULL && turn < MIN(tables->len, 2);
         turn++, reverse(tables))
    {
        Recipe *recipe = derive_add(recipes, subject, "table-lock", RANK_MIGRATION,
                                    "Lock the tables first, in the order in which others do");
        const char *list = NULL;

        recipe->id = turn == 0 ? "forwards" : "backwards";
        ptr_array_foreach(const json_t, table, tables)
            list = subject_join(subject, list, ", ", member_text(table, "title"));
        list = subject_join(subject, subject_sql(subject, "LOCK TABLE %s", list),
                            subject_text(subject, " IN %s MODE", evidence->table_mode), "");
        for (guint step = 0; step < subject->variant->steps->len; step++)
        {
            const Span *span = subject_span(subject, SPAN_TRANSACTION, step);

            if (span->opened >= 0 && bits_has(&evidence->table_lockers, step))
                recipe_add_after(recipe, span->opened, list);
        }
    }
}

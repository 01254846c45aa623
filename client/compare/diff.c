#include "compare/diff.h"

static void
fact_free(gpointer data)
{
    Fact *fact = data;

    g_free(fact->identity);
    g_free(fact->subject);
    g_free(fact->sql);
    json_decref(fact->value);
    g_free(fact);
}

static void
side_free(gpointer data)
{
    Side *side = data;

    g_free(side->label);
    g_free(side->server);
    g_free(side->name);
    g_free(side->source);
    g_free(side->permutation);
    g_free(side->about);
    g_clear_error(&side->error);
    g_ptr_array_unref(side->facts);
    g_ptr_array_unref(side->caveats);
    g_free(side);
}

static void
difference_free(gpointer data)
{
    g_ptr_array_unref(((Difference *) data)->values);
    g_free(data);
}

static void
comparison_free(gpointer data)
{
    Comparison *comparison = data;

    g_free(comparison->name);
    g_ptr_array_unref(comparison->differences);
    g_ptr_array_unref(comparison->sides);
    g_free(comparison);
}

static void
column_free(gpointer data)
{
    Column *column = data;

    g_free(column->server);
    g_ptr_array_unref(column->sides);
    g_clear_error(&column->error);
    g_free(column);
}

static Side *
side_new(void)
{
    Side *side = g_new0(Side, 1);

    side->facts = g_ptr_array_new_with_free_func(fact_free);
    side->caveats = g_ptr_array_new_with_free_func(g_free);
    return side;
}

GPtrArray *
columns_new(void)
{
    return g_ptr_array_new_with_free_func(column_free);
}

Column *
columns_add(GPtrArray *columns, const char *label)
{
    Column *column = g_new0(Column, 1);

    column->label = label;
    column->sides = g_ptr_array_new_with_free_func(side_free);
    g_ptr_array_add(columns, column);
    return column;
}

gboolean
column_read(Column *column, json_t *trace, GError **error)
{
    Side *side = side_new();
    gboolean ok = side_read(side, trace, error);

    g_ptr_array_add(column->sides, side);
    column->major = MAX(column->major, side->major);
    return ok;
}

gboolean
fact_values_equal(json_t *a, json_t *b)
{
    if (!json_is_object(a) || !json_is_object(b))
        return a == b || json_equal(a, b);

    g_autoptr(json_t) left = json_copy(a);
    g_autoptr(json_t) right = json_copy(b);

    json_object_del(left, "message");
    json_object_del(right, "message");
    return json_equal(left, right);
}

static gboolean
sides_agree(const Comparison *comparison, const Difference *candidate)
{
    for (guint i = 0; i < comparison->sides->len; i++)
        if (((Side *) comparison->sides->pdata[i])->error == NULL &&
            !fact_values_equal(candidate->values->pdata[i], candidate->fact->value))
            return FALSE;
    return TRUE;
}

/* A new array with an entry for each thing of which any side has a fact. */
static GPtrArray *
line_up(const GPtrArray *sides)
{
    g_autoptr(GHashTable) by_identity = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *candidates = g_ptr_array_new();

    for (guint i = 0; i < sides->len; i++)
    {
        const GPtrArray *facts = ((Side *) sides->pdata[i])->facts;

        for (guint j = 0; j < facts->len; j++)
        {
            const Fact *fact = facts->pdata[j];
            Difference *candidate = g_hash_table_lookup(by_identity, fact->identity);

            if (candidate == NULL)
            {
                candidate = g_new(Difference, 1);
                *candidate = (Difference){fact, g_ptr_array_new()};
                g_ptr_array_set_size(candidate->values, (int) sides->len);
                g_hash_table_insert(by_identity, fact->identity, candidate);
                g_ptr_array_add(candidates, candidate);
            }
            candidate->values->pdata[i] = fact->value;
        }
    }
    return candidates;
}

static int
compare_places(gconstpointer a, gconstpointer b)
{
    const Fact *left = (*(Difference *const *) a)->fact;
    const Fact *right = (*(Difference *const *) b)->fact;

    return left->kind != right->kind ? (int) left->kind - (int) right->kind
                                     : left->position - right->position;
}

static void
find_differences(Comparison *comparison)
{
    g_autoptr(GPtrArray) candidates = line_up(comparison->sides);

    for (guint i = 0; i < candidates->len; i++)
    {
        if (sides_agree(comparison, candidates->pdata[i]))
            difference_free(candidates->pdata[i]);
        else
            g_ptr_array_add(comparison->differences, candidates->pdata[i]);
    }
    g_ptr_array_sort(comparison->differences, compare_places);
}

static Comparison *
comparison_new(const char *title, int ordinal, guint columns)
{
    Comparison *comparison = g_new0(Comparison, 1);

    comparison->name =
        ordinal > 1 ? g_strdup_printf("%s, run %d", title, ordinal) : g_strdup(title);
    comparison->sides = g_ptr_array_new_with_free_func(side_free);
    comparison->differences = g_ptr_array_new_with_free_func(difference_free);
    g_ptr_array_set_size(comparison->sides, (int) columns);
    return comparison;
}

static char *
title_of(const Side *side, Pairing pairing)
{
    if (pairing == PAIR_IN_ORDER)
        return g_strdup(side->permutation != NULL ? side->permutation : "");
    return g_strjoin(", ", pairing == PAIR_BY_NAME ? side->name : side->source, side->permutation,
                     NULL);
}

/* Moves one column's sides into their comparisons, which it makes as needed. */
static void
deal(const GPtrArray *columns, guint index, Pairing pairing, GPtrArray *comparisons,
     GHashTable *by_key)
{
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gsize count;
    g_autofree gpointer *sides =
        g_ptr_array_steal(((Column *) columns->pdata[index])->sides, &count);

    for (gsize i = 0; i < count; i++)
    {
        Side *side = sides[i];
        g_autofree char *title = title_of(side, pairing);
        int ordinal = GPOINTER_TO_INT(g_hash_table_lookup(uses, title)) + 1;
        g_autofree char *key = g_strdup_printf("%d %s", ordinal, title);
        Comparison *comparison = g_hash_table_lookup(by_key, key);

        g_hash_table_insert(uses, g_strdup(title), GINT_TO_POINTER(ordinal));
        if (comparison == NULL)
        {
            comparison = comparison_new(title, ordinal, columns->len);
            g_ptr_array_add(comparisons, comparison);
            g_hash_table_insert(by_key, g_steal_pointer(&key), comparison);
        }
        comparison->sides->pdata[index] = side;
    }
}

/* Labels the sides, and stands one with an error in for each that is missing. */
static void
complete_sides(Comparison *comparison, const GPtrArray *columns)
{
    for (guint i = 0; i < columns->len; i++)
    {
        const Column *column = columns->pdata[i];
        Side *side = comparison->sides->pdata[i];

        if (side == NULL)
        {
            comparison->sides->pdata[i] = side = side_new();
            if (column->error != NULL)
                side->error = g_error_copy(column->error);
            else
                status_fail(&side->error, STATUS_FAILED, "it has no run of this name");
        }
        side->label = g_strdup(column->label);
        side->server = g_strdup(column->server);
    }
}

GPtrArray *
columns_compare(GPtrArray *columns, Pairing pairing, GError **error)
{
    g_autoptr(GPtrArray) comparisons = g_ptr_array_new_with_free_func(comparison_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Column *first = columns->pdata[0];

    for (guint i = 0; i < columns->len; i++)
        deal(columns, i, pairing, comparisons, by_key);
    if (comparisons->len == 0 && first->error != NULL)
    {
        g_propagate_error(error, g_steal_pointer(&first->error));
        return NULL;
    }
    for (guint i = 0; i < comparisons->len; i++)
    {
        complete_sides(comparisons->pdata[i], columns);
        find_differences(comparisons->pdata[i]);
    }
    return g_steal_pointer(&comparisons);
}

Status
comparison_status(const Comparison *comparison)
{
    Status status = STATUS_PASSED;

    for (guint i = 0; i < comparison->sides->len; i++)
    {
        const Side *side = comparison->sides->pdata[i];

        if (side->error != NULL)
            status = status_combine(status, side->error->code);
        else if (!side->complete)
            status = status_combine(status, STATUS_NO_VERDICT);
    }
    return status;
}

gboolean
comparison_has_notes(const Comparison *comparison)
{
    for (guint i = 0; i < comparison->sides->len; i++)
        if (((const Side *) comparison->sides->pdata[i])->has_notes)
            return TRUE;
    return FALSE;
}

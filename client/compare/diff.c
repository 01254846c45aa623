#include "compare/diff.h"

static const char *const kind_names[] = {
    [FACT_FINDINGS] = "findings",       [FACT_INVARIANT] = "invariant", [FACT_STEP] = "step",
    [FACT_TRANSACTION] = "transaction", [FACT_TABLE] = "table",
};

static void
column_free(gpointer data)
{
    Column *column = data;

    g_free(column->server);
    g_free(column->product);
    json_decref(column->runs);
    g_clear_error(&column->error);
    g_free(column);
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
    column->runs = json_array();
    g_ptr_array_add(columns, column);
    return column;
}

gboolean
fact_values_equal(json_t *a, json_t *b)
{
    if (!json_is_object(a) || !json_is_object(b))
        return json_equal(a, b);

    g_autoptr(json_t) left = json_copy(a);
    g_autoptr(json_t) right = json_copy(b);

    json_object_del(left, "message");
    json_object_del(right, "message");
    return json_equal(left, right);
}

/* A new object of the fact's value in each run, null where it is absent; or NULL if they agree. */
static json_t *
find_difference(const json_t *runs, const json_t *fact)
{
    g_autoptr(json_t) values = json_array();
    gboolean agree = TRUE;

    json_foreach(run, runs)
    {
        json_t *own = json_object_get(json_object_get(run, "facts"), member_text(fact, "identity"));
        json_t *value = own != NULL ? json_object_get(own, "value") : json_null();

        json_array_append(values, value);
        agree &= member_text(run, "error") != NULL ||
                 fact_values_equal(value, json_object_get(fact, "value"));
    }
    return agree
               ? NULL
               : json_pack("{s:s, s:s, s:s?, s:O}", "kind", kind_names[member_number(fact, "kind")],
                           "subject", member_text(fact, "subject"), "sql", member_text(fact, "sql"),
                           "values", values);
}

static int
compare_places(gconstpointer a, gconstpointer b)
{
    const json_t *left = *(json_t *const *) a;
    const json_t *right = *(json_t *const *) b;
    const char *by =
        member_number(left, "kind") != member_number(right, "kind") ? "kind" : "position";

    return (int) (member_number(left, by) - member_number(right, by));
}

/* A new array.  Each fact is named as the first run that has it names it. */
static json_t *
find_differences(const json_t *runs)
{
    g_autoptr(json_t) all = json_object();
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    json_t *differences = json_array();
    const char *identity;
    json_t *first;

    json_foreach(run, runs)
        json_object_update_missing(all, json_object_get(run, "facts"));
    json_object_foreach(all, identity, first)
        g_ptr_array_add(facts, first);
    g_ptr_array_sort(facts, compare_places);
    ptr_array_foreach(const json_t, fact, facts)
        json_array_append_new(differences, find_difference(runs, fact));
    return differences;
}

static char *
title_of(const json_t *run, Pairing pairing)
{
    const char *permutation = member_text(run, "permutation");

    if (pairing == PAIR_IN_ORDER)
        return g_strdup(permutation != NULL ? permutation : "");
    return g_strjoin(", ", member_text(run, pairing == PAIR_BY_NAME ? "name" : "source"),
                     permutation, NULL);
}

/* What stands in for a run that the column lacks. */
static json_t *
missing_run(const Column *column)
{
    const GError *error = column->error;
    g_autofree char *message =
        g_utf8_make_valid(error != NULL ? error->message : "it has no run of this name", -1);

    return json_pack("{s:i, s:n, s:s, s:b, s:[]}", "status",
                     error != NULL ? error->code : STATUS_FAILED, "about", "error", message,
                     "complete", FALSE, "caveats");
}

/* Puts one column's runs in their groups, which it makes as needed, with a run for every column. */
static void
group_runs(json_t *groups, const GPtrArray *columns, guint index, Pairing pairing)
{
    g_autoptr(json_t) uses = json_object();

    json_foreach(run, ((const Column *) columns->pdata[index])->runs)
    {
        g_autofree char *title = title_of(run, pairing);
        int ordinal = (int) member_number(uses, title) + 1;
        g_autofree char *key = g_strdup_printf("%d %s", ordinal, title);
        g_autofree char *name = g_strdup_printf(ordinal > 1 ? "%s, run %d" : "%s", title, ordinal);
        json_t *runs = json_object_get(json_object_get(groups, key), "runs");

        json_object_set_new(uses, title, json_integer(ordinal));
        if (runs == NULL)
        {
            runs = json_array();
            ptr_array_foreach(const Column, column, columns)
                json_array_append_new(runs, missing_run(column));
            json_object_set_new(
                groups, key,
                json_pack("{s:s?, s:o}", "name", *name != '\0' ? name : NULL, "runs", runs));
        }
        json_array_set(runs, index, run);
    }
}

static json_t *
compare_group(const json_t *group, const GPtrArray *columns, Standing *standing)
{
    const json_t *runs = json_object_get(group, "runs");
    json_t *differences = find_differences(runs);
    json_t *sides = json_array();
    Status status = STATUS_PASSED;

    ptr_array_foreach(const Column, column, columns)
    {
        const json_t *run = json_array_get(runs, column_index);
        json_t *side = json_pack("{s:s, s:s?}", "label", column->label, "server", column->server);

        json_array_append_new(
            sides, members_copy(side, run, NAMES("about", "error", "complete", "caveats")));
        status = status_combine(status, (Status) member_number(run, "status"));
        standing->has_notes |= member_is_true(run, "has_notes");
    }
    standing->status = status_combine(standing->status, status);
    standing->differs |= json_array_size(differences) > 0;
    return json_pack("{s:s?, s:b, s:o, s:o}", "name", member_text(group, "name"), "complete",
                     status == STATUS_PASSED, "sides", sides, "differences", differences);
}

json_t *
columns_compare(GPtrArray *columns, Pairing pairing, Standing *standing, GError **error)
{
    g_autoptr(json_t) groups = json_object();
    g_autoptr(json_t) comparisons = json_array();
    Column *first = columns->pdata[0];
    const char *key;
    json_t *group;

    for (guint i = 0; i < columns->len; i++)
        group_runs(groups, columns, i, pairing);
    if (json_object_size(groups) == 0 && first->error != NULL)
    {
        g_propagate_error(error, g_steal_pointer(&first->error));
        return NULL;
    }
    json_object_foreach(groups, key, group)
        json_array_append_new(comparisons, compare_group(group, columns, standing));
    return json_pack("{s:O}", "comparisons", comparisons);
}

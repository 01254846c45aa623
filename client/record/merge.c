/*
 * A test runner spreads one suite over several databases, so the same finding may come from each.
 * Its counts and lists are joined, and its example is the one with the best evidence.
 */
#include "record/result.h"

static gboolean
holds(GPtrArray *texts, const char *text)
{
    return g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL);
}

static void
add_texts(GPtrArray *texts, const GPtrArray *others)
{
    ptr_array_foreach(const char, text, others)
        if (!holds(texts, text))
            g_ptr_array_add(texts, g_strdup(text));
}

/* Both lists are sorted, and stay so. */
static void
join_lists(json_t *row, const json_t *other, const char *name)
{
    json_t *list = json_object_get(row, name);
    gsize at = 0;

    json_foreach(item, json_object_get(other, name))
    {
        while (at < json_array_size(list) &&
               strcmp(json_string_value(json_array_get(list, at)), json_string_value(item)) < 0)
            at++;
        if (!json_equal(json_array_get(list, at), item))
            json_array_insert(list, at, item);
    }
}

static void
add_number(json_t *row, const json_t *other, const char *name)
{
    json_integer_set(json_object_get(row, name),
                     member_number(row, name) + member_number(other, name));
}

static int
evidence(const Pattern *pattern)
{
    return 4 * pattern->grave + 2 * member_is_true(pattern->row, "certain") +
           (pattern->export_path != NULL && pattern->export_problem == NULL);
}

static void
join_patterns(Pattern *kept, Pattern *other)
{
    if (evidence(other) > evidence(kept))
    {
        Pattern better = *other;

        *other = *kept;
        *kept = better;
    }
    add_number(kept->row, other->row, "count");
    add_number(kept->row, other->row, "needless");
    for (const char *const *name = NAMES("tables", "roles", "applications"); *name != NULL; name++)
        join_lists(kept->row, other->row, *name);
    json_foreach(statement, json_object_get(kept->row, "statements"))
    {
        const json_t *twin =
            json_array_get(json_object_get(other->row, "statements"), statement_index);

        if (member_equals(twin, "sql", member_text(statement, "sql")))
            join_lists(statement, twin, "tags");
    }
}

static int
compare_patterns(gconstpointer left, gconstpointer right)
{
    const Pattern *a = *(const Pattern *const *) left;
    const Pattern *b = *(const Pattern *const *) right;
    json_int_t more = member_number(b->row, "count") - member_number(a->row, "count");

    if (a->grave != b->grave)
        return b->grave - a->grave;
    if (a->kind != b->kind)
        return (int) a->kind - (int) b->kind;
    if (member_is_true(a->row, "certain") != member_is_true(b->row, "certain"))
        return member_is_true(a->row, "certain") ? -1 : 1;
    return more != 0 ? (more > 0) - (more < 0) : strcmp(a->fingerprint, b->fingerprint);
}

void
record_result_sort(RecordResult *result)
{
    g_ptr_array_sort(result->patterns, compare_patterns);
}

static gboolean
has_fingerprint(gconstpointer pattern, gconstpointer fingerprint)
{
    return g_str_equal(((const Pattern *) pattern)->fingerprint, fingerprint);
}

void
record_result_merge(RecordResult *total, RecordResult *part, const char *database)
{
    if (total->databases->len == 0)
        add_texts(total->unmatched, part->unmatched);
    for (guint i = total->unmatched->len; i-- > 0;)
        if (!holds(part->unmatched, total->unmatched->pdata[i]))
            g_ptr_array_remove_index(total->unmatched, i);
    if (!holds(total->databases, database))
        g_ptr_array_add(total->databases, g_strdup(database));
    if (total->outdated == NULL)
        total->outdated = json_incref(part->outdated);
    total->server_major = MAX(total->server_major, part->server_major);
    total->committed += part->committed;
    total->aborted += part->aborted;
    total->filtered += part->filtered;
    add_texts(total->gaps, part->gaps);
    add_texts(total->doubts, part->doubts);
    add_texts(total->strangers, part->strangers);
    for (guint i = part->patterns->len, at; i-- > 0;)
    {
        Pattern *pattern = part->patterns->pdata[i];

        if (g_ptr_array_find_with_equal_func(total->patterns, pattern->fingerprint, has_fingerprint,
                                             &at))
            join_patterns(total->patterns->pdata[at], pattern);
        else
            g_ptr_array_add(total->patterns, g_ptr_array_steal_index(part->patterns, i));
    }
    record_result_sort(total);
}

#include "record/filter.h"

/* Each gives a name as patterns may have it, and the other spellings that a filter may use. */
static const char table_names[] =
    "SELECT name, spelling FROM pg_class c JOIN pg_class r"
    "  ON r.oid IN (c.oid, pg_partition_root(c.oid)) JOIN pg_namespace n ON n.oid = c.relnamespace,"
    " unnest(ARRAY[c.relname::text, nspname || '.' || c.relname]) name,"
    " unnest(ARRAY[r.relname::text, r.relnamespace::regnamespace || '.' || r.relname]) spelling"
    " WHERE c.relkind IN ('r', 'p', 'm')";
static const char role_names[] = "SELECT rolname, rolname FROM pg_roles";

/* A new copy in lower case, without quotes. */
static char *
fold(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autoptr(GString) bare = g_string_new(valid);

    g_string_replace(bare, "\"", "", 0);
    return g_utf8_casefold(bare->str, -1);
}

static gboolean
add_if_matching(GHashTable *set, const char *glob, const char *name, const char *spelling)
{
    g_autofree char *folded = fold(spelling);
    gboolean matches = g_pattern_match_simple(glob, folded);

    if (matches)
        g_hash_table_add(set, fold(name));
    return matches;
}

/* What a filter is about. */
typedef struct Subject
{
    const char *noun;
    const char *member; /* of a pattern's row */
    const char *query;
} Subject;

/* A new set of the folded names that match.  The patterns may name what has been dropped. */
static GHashTable *
resolve(GStrv globs, RecordResult *result, const Subject *subject, const Result *known,
        gboolean needed)
{
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (; globs != NULL && *globs != NULL; globs++)
    {
        g_autofree char *glob = fold(*globs);
        gboolean matched = FALSE;

        for (guint i = 0; i < known->rows->len; i++)
            matched |=
                add_if_matching(set, glob, result_value(known, i, 0), result_value(known, i, 1));
        ptr_array_foreach(const Pattern, pattern, result->patterns)
            json_foreach(name, json_object_get(pattern->row, subject->member))
                matched |=
                    add_if_matching(set, glob, json_string_value(name), json_string_value(name));
        if (needed && !matched)
            g_ptr_array_add(result->unmatched, g_strdup_printf("the filter \"%s\" matches no %s",
                                                               glob, subject->noun));
    }
    return set;
}

static guint
count_among(const json_t *names, GHashTable *set)
{
    guint count = 0;

    json_foreach(item, names)
    {
        g_autofree char *name = fold(json_string_value(item));

        count += g_hash_table_contains(set, name);
    }
    return count;
}

static gboolean
apply(RecordResult *result, const Filter *filter, const Subject *subject, Connection *observer,
      GError **error)
{
    if (filter->included == NULL && filter->excluded == NULL)
        return TRUE;

    g_autoptr(Reply) reply = connection_query(observer, error, "%s", subject->query);

    if (reply == NULL)
        return FALSE;

    const Result *known = reply_result(reply);
    g_autoptr(GHashTable) included = resolve(filter->included, result, subject, known, TRUE);
    g_autoptr(GHashTable) excluded = resolve(filter->excluded, result, subject, known, FALSE);

    for (guint i = result->patterns->len; i > 0; i--)
    {
        const json_t *names =
            json_object_get(((Pattern *) result->patterns->pdata[i - 1])->row, subject->member);

        if ((filter->included != NULL && count_among(names, included) == 0) ||
            (json_array_size(names) > 0 && count_among(names, excluded) == json_array_size(names)))
        {
            g_ptr_array_remove_index(result->patterns, i - 1);
            result->filtered++;
        }
    }
    return TRUE;
}

gboolean
filter_apply(RecordResult *result, const Filter *tables, const Filter *roles, Connection *observer,
             GError **error)
{
    return apply(result, tables, &(Subject){"table", "tables", table_names}, observer, error) &&
           apply(result, roles, &(Subject){"role", "roles", role_names}, observer, error);
}

void
filter_finish(RecordResult *result)
{
    while (result->unmatched->len > 0)
        g_ptr_array_add(result->gaps, g_ptr_array_steal_index(result->unmatched, 0));
}

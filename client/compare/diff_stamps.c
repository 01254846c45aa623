#include "compare/diff_stamps.h"

#include "replay/stamps.h"

typedef struct Renaming
{
    GHashTable *stamps;
    GTree *times; /* those met so far, each with its rank once all have been */
    int ranked;
} Renaming;

static gboolean
rename_stamp(const GMatchInfo *match, GString *out, gpointer data)
{
    Renaming *renaming = data;
    g_autofree char *text = g_match_info_fetch(match, 0);

    if (!g_hash_table_contains(renaming->stamps, text))
        g_string_append(out, text);
    else if (!stamp_is_time(text))
        g_string_append(out, "(new uuid)");
    else if (renaming->ranked == 0)
        g_tree_insert(renaming->times, g_steal_pointer(&text), g_new0(int, 1));
    else
        g_string_append_printf(out, "(time %d)", *(int *) g_tree_lookup(renaming->times, text));
    return FALSE;
}

static json_t *
rename_in(json_t *value, const GRegex *pattern, Renaming *renaming)
{
    if (!json_is_string(value))
        return json_incref(value);

    g_autofree char *text = g_regex_replace_eval(pattern, json_string_value(value), -1, 0, 0,
                                                 rename_stamp, renaming, NULL);

    return json_string(text);
}

static json_t *
rename_all(json_t *rows, const GRegex *pattern, Renaming *renaming)
{
    json_t *renamed = json_array();

    for (gsize i = 0; i < json_array_size(rows); i++)
    {
        json_t *row = json_array_get(rows, i);
        json_t *copy = json_array();

        for (gsize j = 0; j < json_array_size(row); j++)
            json_array_append_new(copy, rename_in(json_array_get(row, j), pattern, renaming));
        json_array_append_new(renamed, copy);
    }
    return renamed;
}

static gboolean
give_rank(gpointer time G_GNUC_UNUSED, gpointer rank, gpointer renaming)
{
    *(int *) rank = ++((Renaming *) renaming)->ranked;
    return FALSE;
}

static int
compare_times(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

json_t *
rows_without_stamps(json_t *rows, GHashTable *stamps)
{
    if (g_hash_table_size(stamps) == 0)
        return json_incref(rows);

    g_autoptr(GRegex) pattern = stamp_pattern((StampSources){TRUE, TRUE, TRUE});
    g_autoptr(GTree) times = g_tree_new_full(compare_times, NULL, g_free, g_free);
    Renaming renaming = {stamps, times, 0};

    /* The first pass only collects the times. */
    json_decref(rename_all(rows, pattern, &renaming));
    g_tree_foreach(times, give_rank, &renaming);
    return rename_all(rows, pattern, &renaming);
}

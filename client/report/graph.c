#include "report/graph.h"

GArray *
graph_arrows(const Recording *recording)
{
    GArray *arrows = g_array_new(FALSE, FALSE, sizeof(Arrow));
    g_autoptr(GHashTable) cycles = findings_edges(recording->anomalies);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    ptr_array_foreach(const Edge, edge, recording->edges)
    {
        g_autofree char *qualifiers = graph_qualifiers(edge);
        char *key =
            g_strjoin("\n", edge->from, edge->to, edge->kind, qualifiers, edge->table, NULL);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));

        if (place == 0)
            place = g_array_append_vals(arrows, &(Arrow){.edge = edge}, 1)->len;
        g_hash_table_insert(places, key, GUINT_TO_POINTER(place));

        Arrow *arrow = &g_array_index(arrows, Arrow, place - 1);

        arrow->count++;
        if (!arrow->on_cycle && g_hash_table_contains(cycles, GINT_TO_POINTER(edge->id)))
            *arrow = (Arrow){edge, arrow->count, TRUE};
    }
    return arrows;
}

char *
graph_qualifiers(const Edge *edge)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();

    if (edge->predicate)
        g_ptr_array_add(words, "predicate");
    if (!edge->certain)
        g_ptr_array_add(words, "uncertain");
    if (edge->guarded)
        g_ptr_array_add(words, "guarded");
    if (edge->provisional)
        g_ptr_array_add(words, "not committed");
    return names_join(words, ", ");
}

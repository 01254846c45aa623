#include "race/pollers.h"

#include "containers.h"

#define QUOTED_SQL 100

static void
poller_free(gpointer data)
{
    Poller *poller = data;

    g_free(poller->sql);
    g_strfreev(poller->read);
    g_strfreev(poller->written);
    g_free(poller);
}

GHashTable *
pollers_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, poller_free);
}

Poller *
pollers_note(GHashTable *pollers, const Entry *entry)
{
    Poller *poller = g_hash_table_lookup(pollers, GSIZE_TO_POINTER(entry->shape));

    if (poller == NULL)
    {
        g_hash_table_insert(pollers, GSIZE_TO_POINTER(entry->shape), poller = g_new0(Poller, 1));
        poller->shape = entry->shape;
        poller->sql =
            g_utf8_substring(entry->sql, 0, MIN(QUOTED_SQL, g_utf8_strlen(entry->sql, -1)));
        poller->read = g_strdupv(entry->read);
    }
    if (poller->written == NULL || entry->written[0] != NULL)
    {
        g_strfreev(poller->written);
        poller->written = g_strdupv(entry->written);
    }
    return poller;
}

GPtrArray *
pollers_let_through(GHashTable *pollers)
{
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter iterator;
    Poller *poller;

    g_hash_table_iter_init(&iterator, pollers);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *) &poller))
        if (poller->habit == HABIT_POLLS)
            g_ptr_array_add(list, poller);
    return list;
}

char *
pollers_workplace(gint64 client, GStrv read, GStrv written)
{
    const char *table = written[0] != NULL ? written[0] : read[0];

    return table != NULL ? g_strdup_printf("%" G_GINT64_FORMAT " %s", client, table) : NULL;
}

void
pollers_find_changing(GHashTable *workplaces, const GPtrArray *first, const GPtrArray *second)
{
    g_autoptr(GHashTable) shapes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) busy = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    ptr_array_foreach(const Entry, entry, first)
    {
        char *workplace = pollers_workplace(entry->client, entry->read, entry->written);

        g_hash_table_add(shapes, GSIZE_TO_POINTER(entry->shape));
        if (workplace != NULL)
            g_hash_table_add(busy, workplace);
    }
    ptr_array_foreach(const Entry, entry, second)
    {
        g_autofree char *workplace = pollers_workplace(entry->client, entry->read, entry->written);

        if (workplace != NULL && g_hash_table_contains(busy, workplace) &&
            !g_hash_table_contains(shapes, GSIZE_TO_POINTER(entry->shape)))
            g_hash_table_add(workplaces, g_steal_pointer(&workplace));
    }
}

static gboolean
is_unproved(gpointer shape G_GNUC_UNUSED, gpointer poller, gpointer unused G_GNUC_UNUSED)
{
    return ((const Poller *) poller)->habit != HABIT_POLLS;
}

void
pollers_forget_unproved(GHashTable *pollers)
{
    g_hash_table_foreach_remove(pollers, is_unproved, NULL);
}

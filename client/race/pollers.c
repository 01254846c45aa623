#include "race/pollers.h"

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

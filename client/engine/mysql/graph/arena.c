#include "engine/mysql/graph/arena.h"

typedef struct Kept
{
    gpointer data;
    GDestroyNotify free;
} Kept;

static void
kept_clear(gpointer data)
{
    const Kept *kept = data;

    kept->free(kept->data);
}

Arena *
arena_new(void)
{
    Arena *arena = g_array_new(FALSE, FALSE, sizeof(Kept));

    g_array_set_clear_func(arena, kept_clear);
    return arena;
}

gpointer
arena_keep(Arena *arena, gpointer data, GDestroyNotify free)
{
    g_array_append_vals(arena, &(Kept){data, free}, 1);
    return data;
}

GPtrArray *
arena_array(Arena *arena)
{
    return arena_keep(arena, g_ptr_array_new(), (GDestroyNotify) g_ptr_array_unref);
}

GHashTable *
arena_table(Arena *arena)
{
    return arena_keep(arena, g_hash_table_new(g_str_hash, g_str_equal),
                      (GDestroyNotify) g_hash_table_unref);
}

/*
 * arena.h
 *    Memory that is freed all at once, for structures that point at each other freely.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_ARENA_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_ARENA_H

#include <glib.h>

typedef GArray Arena;

extern Arena *arena_new(void);
#define arena_free g_array_unref

/* Takes it over, and returns it. */
extern gpointer arena_keep(Arena *arena, gpointer data, GDestroyNotify free);

#define arena_alloc(arena, type) ((type *) arena_keep(arena, g_new0(type, 1), g_free))
#define arena_text(arena, text) ((char *) arena_keep(arena, g_strdup(text), g_free))
#define arena_printf(arena, ...) ((char *) arena_keep(arena, g_strdup_printf(__VA_ARGS__), g_free))

/* Neither owns what is put in it.  The table's keys are strings. */
extern GPtrArray *arena_array(Arena *arena);
extern GHashTable *arena_table(Arena *arena);

#endif

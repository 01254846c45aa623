/*
 * A list of pointers and a map to pointers.  Both start out zeroed, and grow in
 * the history's memory whatever context is current.
 */
#ifndef ISOLATE_HISTORY_CONTAINERS_H
#define ISOLATE_HISTORY_CONTAINERS_H

#include "history/arena.h"

extern Arena history_arena;

#define history_memory (history_arena.memory)

/* A zeroed object that lasts as long as the history. */
#define keep(type) ((type *) memset(arena_take(&history_arena, sizeof(type)), 0, sizeof(type)))

typedef struct Vector
{
    void **items;
    int count;
    int capacity;
} Vector;

extern void vector_grow(Vector *vector);
extern void vector_remove(Vector *vector, const void *item);

static inline void
vector_push(Vector *vector, void *item)
{
    if (unlikely(vector->count == vector->capacity))
        vector_grow(vector);
    vector->items[vector->count++] = item;
}

static inline void *
vector_last(const Vector *vector)
{
    return vector->count > 0 ? vector->items[vector->count - 1] : NULL;
}

/* How many items pass the test, given that those come first. */
static inline int
vector_count_leading(const Vector *vector, bool (*passes)(const void *item, const void *argument),
                     const void *argument)
{
    int low = 0;
    int high = vector->count;

    while (low < high)
    {
        int middle = low + (high - low) / 2;

        if (passes(vector->items[middle], argument))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Declares "item".  The body may push onto the vector. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define vector_foreach(type, item, vector)                                                         \
    for (int item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                      \
        for (type * item;                                                                          \
             item##_index < (vector).count && (item = (vector).items[item##_index], true);         \
             item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct Map
{
    struct pairs_hash *hash;
} Map;

#define KEY_OF(pointer) ((uint64) (uintptr_t) (pointer))

/* NULL if absent. */
extern void *map_get(const Map *map, uint64 a, uint64 b);

/* Where the value goes, NULL at first.  The address holds until the next call on this map. */
extern void **map_slot(Map *map, uint64 a, uint64 b);
extern void map_free(Map *map);

/* For a map whose values are Vectors. */
extern Vector *map_vector(Map *map, uint64 a, uint64 b);

#endif

#include "postgres.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "history/containers.h"

/* Most vectors stay this short.  A longer one is worth freeing when it moves. */
#define MAX_IN_ARENA 32

Arena history_arena;

void
vector_grow(Vector *vector)
{
    Size size = Max(2, 2 * (Size) vector->capacity) * sizeof(void *);
    void **old = vector->items;

    if (vector->capacity > MAX_IN_ARENA)
        vector->items = repalloc_huge(old, size);
    else
    {
        vector->items = vector->capacity < MAX_IN_ARENA ? arena_take(&history_arena, size)
                                                        : MemoryContextAlloc(history_memory, size);
        if (old)
            memcpy(vector->items, old, size / 2);
    }
    vector->capacity = (int) (size / sizeof(void *));
}

void
vector_remove(Vector *vector, const void *item)
{
    for (int i = vector->count - 1; i >= 0; i--)
        if (vector->items[i] == item)
        {
            memmove(&vector->items[i], &vector->items[i + 1],
                    (--vector->count - i) * sizeof(void *));
            return;
        }
}

typedef struct PairKey
{
    uint64 a;
    uint64 b;
} PairKey;

typedef struct Pair
{
    PairKey key;
    void *value;
    uint32 hash;
    char status;
} Pair;

static inline uint32
hash_pair(PairKey key)
{
    const uint64 odd = UINT64CONST(0x9E3779B97F4A7C15);
    uint64 mixed = (key.a ^ key.b * odd) * odd;

    return (uint32) ((mixed ^ mixed >> 32) * odd >> 32);
}

#define SH_PREFIX pairs
#define SH_ELEMENT_TYPE Pair
#define SH_KEY_TYPE PairKey
#define SH_KEY key
#define SH_HASH_KEY(table, key) hash_pair(key)
#define SH_EQUAL(table, x, y) ((x).a == (y).a && (x).b == (y).b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, pair) ((pair)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

void *
map_get(const Map *map, uint64 a, uint64 b)
{
    const Pair *pair = map->hash ? pairs_lookup(map->hash, (PairKey){a, b}) : NULL;

    return pair ? pair->value : NULL;
}

void **
map_slot(Map *map, uint64 a, uint64 b)
{
    bool found;

    if (!map->hash)
        map->hash = pairs_create(history_memory, 8, NULL);

    Pair *pair = pairs_insert(map->hash, (PairKey){a, b}, &found);

    if (!found)
        pair->value = NULL;
    return &pair->value;
}

void
map_free(Map *map)
{
    if (map->hash)
        pairs_destroy(map->hash);
    map->hash = NULL;
}

Vector *
map_vector(Map *map, uint64 a, uint64 b)
{
    void **slot = map_slot(map, a, b);

    if (!*slot)
        *slot = keep(Vector);
    return *slot;
}

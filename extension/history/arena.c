#include "postgres.h"

#include "history/arena.h"

/* The least fits in a context's first block, which outlasts a reset. */
#define LEAST_BLOCK ((Size) 4096)
#define GREATEST_BLOCK ((Size) 1024 * 1024)

void
arena_add_block(Arena *arena, Size least)
{
    Size size = Max(arena->block_size, LEAST_BLOCK);

    arena->next = MemoryContextAllocHuge(arena->memory, Max(size, least));
    arena->left = Max(size, least);
    arena->block_size = Min(2 * size, GREATEST_BLOCK);
}

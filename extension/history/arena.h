/*
 * Memory for many small objects that are never freed singly.  They lie side by side in
 * blocks of a memory context, where palloc would round each up to a power of two.
 */
#ifndef ISOLATE_HISTORY_ARENA_H
#define ISOLATE_HISTORY_ARENA_H

/* It must be set up anew when its context is reset. */
typedef struct Arena
{
    MemoryContext memory;
    Size block_size; /* of the next; 0 for a small one */
    char *next;
    Size left;
} Arena;

extern void arena_add_block(Arena *arena, Size least);

static inline void *
arena_take(Arena *arena, Size size)
{
    size = MAXALIGN(size);
    if (unlikely(size >= arena->left))
        arena_add_block(arena, size);
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

#endif

#include "postgres.h"

#include "utils/memutils.h"

#include "history/tentative.h"

static MemoryContext memory;
static Vector pushed; /* of Vectors, once for each item */

void
tentative_reset(void)
{
    memory = AllocSetContextCreate(history_memory, "isolate tentative", ALLOCSET_DEFAULT_SIZES);
    pushed = (Vector){0};
}

MemoryContext
tentative_memory(void)
{
    return memory;
}

void
tentative_push(Vector *vector, void *item, bool tentative)
{
    vector_push(vector, item);
    if (tentative)
        vector_push(&pushed, vector);
}

void
tentative_retract(void)
{
    vector_foreach(Vector, vector, pushed)
        vector->count--;
    pushed.count = 0;
    MemoryContextReset(memory);
}

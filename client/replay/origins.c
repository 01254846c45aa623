#include "replay/origins.h"

#include <string.h>

#include "engine/reply.h"

Origins *
origins_new(void)
{
    return g_hash_table_new(NULL, NULL);
}

/* A time is known by its seconds, which are the same in every style and zone, and in JSON. */
static gpointer
key_of(const NewValue *value)
{
    return GSIZE_TO_POINTER(
        digest_text(0, value->kind == NEW_TIME ? strrchr(value->text, ':') : value->text));
}

typedef struct Addition
{
    Origins *origins;
    Writers writer;
} Addition;

static const char *
add_value(const NewValue *value, gpointer data)
{
    const Addition *addition = data;
    Writers known = GPOINTER_TO_SIZE(g_hash_table_lookup(addition->origins, key_of(value)));

    g_hash_table_insert(addition->origins, key_of(value),
                        GSIZE_TO_POINTER(known | addition->writer));
    return NULL;
}

void
origins_add(Origins *origins, const char *cell, Writers writer)
{
    g_free(new_values_replace(cell, NEW_TIME | NEW_UUID, add_value, &(Addition){origins, writer}));
}

/* A step that left a value of the set-up in a row has only kept or copied it. */
Writers
origins_of(Origins *origins, const NewValue *value)
{
    Writers writers = GPOINTER_TO_SIZE(g_hash_table_lookup(origins, key_of(value)));

    return writers == 0 ? WRITERS_UNKNOWN : writers & WRITER_SETUP ? WRITER_SETUP : writers;
}

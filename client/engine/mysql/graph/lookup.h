/*
 * lookup.h
 *    Recognises a SELECT or UPDATE of one row by its integer key, such as
 *    "UPDATE t SET n = n + 1 WHERE id = 7 AND n < 9".  No other row can matter to it, and if it
 *    finds its row, InnoDB locks that record and no gap.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_LOOKUP_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_LOOKUP_H

#include "engine/mysql/graph/relation.h"

typedef struct Lookup
{
    const Relation *table;
    const char *key; /* as a Row has it */
} Lookup;

/* NULL for any other statement.  The objects are as for reach_of(). */
extern const Lookup *lookup_of(Arena *arena, const char *sql, GHashTable *objects);

static inline gboolean
lookup_is_of(const Lookup *lookup, const Relation *table, const char *key)
{
    return lookup->table == table && g_str_equal(lookup->key, key);
}

#endif

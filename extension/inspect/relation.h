/*
 * Naming relations and rows without locking them, so that it works while DDL
 * holds or queues for the table, and for a table that is not yet committed.
 * Results are palloc'd.
 */
#ifndef ISOLATE_INSPECT_RELATION_H
#define ISOLATE_INSPECT_RELATION_H

#include "history/history.h"

typedef struct RelationFacts
{
    Oid oid;
    const char *name;
    const char *noun;       /* "table", "index", "sequence" */
    const char *table_name; /* its own, or an index's table's */
    bool is_index;
    bool is_internal; /* a catalog or TOAST storage */
    Oid tablespace;
    Oid file; /* invalid if it has none in shared buffers */
} RelationFacts;

extern RelationFacts relation_facts(Oid relation);

/*
 * The written row that a version belongs to, or NULL; and in *key, the key of
 * any row, or NULL if it cannot be had.  An invalid xmin matches any.
 */
extern const Row *relation_find_row(const RelationFacts *relation, VersionId version,
                                    const char **key);

#endif

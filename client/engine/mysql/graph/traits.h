/*
 * traits.h
 *    What a statement's tokens say of it.  They only narrow down what is asked of the shadow,
 *    and err on the side of more: any word that is a table's name counts as that table.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_TRAITS_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_TRAITS_H

#include "engine/mysql/graph/relation.h"
#include "scenario/vocabulary.h"
#include "sql/token.h"

/* What some SQL may do, with all that it sets off. */
typedef struct Reach
{
    TableSet tables;
    gboolean writes;
    gboolean locks; /* it asks for a row lock */
    gboolean skips; /* SKIP LOCKED */
    gboolean clock;
    const char *gap; /* what cannot be followed, to come after "uses"; or NULL */
} Reach;

/* A table, view or routine: what naming it brings in, in a query and in a write. */
typedef struct Object
{
    Reach read;
    Reach written;
    const Relation *table; /* if it is one that can be followed */
    gboolean has_trigger;
} Object;

typedef enum Verb
{
    VERB_DATA, /* it may read or write rows */
    VERB_BEGIN,
    VERB_COMMIT,
    VERB_ROLLBACK,
    VERB_SAVEPOINT,
    VERB_ROLLBACK_TO,
    VERB_SET,
    VERB_SET_NEXT, /* SET TRANSACTION, for the next one alone */
    VERB_LOCK_TABLES,
    VERB_UNLOCK_TABLES,
    VERB_DDL,
    VERB_IDLE /* it changes nothing that is followed */
} Verb;

typedef struct Traits
{
    Verb verb;
    Reach reach;
    gboolean inserts;
    gboolean ordered;
    gboolean takes_snapshot; /* WITH CONSISTENT SNAPSHOT */
    Level level;             /* for VERB_SET_NEXT */
    const char *savepoint;
    const char *condition; /* its WHERE, if it has only one SELECT, UPDATE or DELETE; or NULL */
    TableSet named;        /* what it would reach if it were a query */

    const struct Lookup *lookup; /* the catalog sets it, if it is one; see lookup.h */
} Traits;

/* A new string: the name without its quotes, in lower case. */
extern char *traits_name(Token token);

/* Returns whether it added anything. */
extern gboolean reach_add(Reach *reach, const Reach *more);

/* Of a statement or a definition.  The objects are by traits_name(). */
extern Reach reach_of(const char *sql, GHashTable *objects, gboolean writes);

extern Traits *traits_of(Arena *arena, const char *sql, GHashTable *objects);

#endif

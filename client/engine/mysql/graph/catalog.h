/*
 * catalog.h
 *    The scratch database as the set-up left it: enough to build its shadow, and to say
 *    which tables a statement may touch.  It serves every run that starts from the same.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_CATALOG_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_CATALOG_H

#include "engine/connection.h"
#include "engine/mysql/graph/traits.h"

/* While this user variable is set, the shadow's triggers do nothing. */
#define LOADING "@isolate_loading"

typedef struct Definition
{
    const char *sql; /* that makes it in the shadow */
    const char *sql_mode;
} Definition;

typedef struct Catalog
{
    Store store;
    const char *collation;
    GPtrArray *definitions; /* a view may come before one that it needs */
    GHashTable *objects;    /* for reach_of() */
    GHashTable *traits;     /* by SQL */
} Catalog;

/* The connection is an administrator's, in the database. */
extern Catalog *catalog_read(Connection *connection, GError **error);
extern void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Whether the definitions are the same.  The rows may differ. */
extern gboolean catalogs_are_alike(const Catalog *a, const Catalog *b);

/* A new state, of which only those tables count. */
extern State *catalog_read_rows(Catalog *catalog, Connection *connection, TableSet tables,
                                GError **error);

extern const Traits *catalog_traits(Catalog *catalog, const char *sql);

#endif

/*
 * indexes.h
 *    The scratch database's indexes, and the entries of those on small tables.
 *
 * InnoDB keeps a deleted entry until purge, which a run holds off, and it bounds a gap as any
 * other does.  No query returns it, so every entry that was once committed is remembered.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_INDEXES_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_INDEXES_H

#include "engine/mysql/locks/columns.h"

/* How far the sessions have come. */
typedef struct Progress
{
    int steps[SCENARIO_MAX_SESSIONS]; /* the last that each was sent */
    SessionSet sent;                  /* those for which that is since the last reading */
} Progress;

typedef struct Entry
{
    GPtrArray *values; /* of the key; each may be NULL */
    char *key;         /* "v=20, id=5" */
    char *rest;        /* the row's other columns likewise, or NULL */
    gboolean is_live;  /* counting uncommitted writes */
    gboolean is_committed;
    gboolean was_committed;
    gboolean is_locked;
    Progress progress; /* when it came or went */
} Entry;

typedef struct KeyPart
{
    const IndexColumn *column; /* NULL for an expression */
    guint position;            /* among the table's columns */
    int prefix;
    gboolean descends;
} KeyPart;

typedef struct Index
{
    const struct IndexedTable *table;
    char *name;
    gboolean is_clustered;
    gboolean is_unique;  /* and fit to be the clustered one */
    GArray *parts;       /* KeyPart; those of a secondary index end with the clustered one's */
    GHashTable *entries; /* by their values; they outlast the definition */
    GPtrArray *order;    /* the same, sorted; NULL if that is yet to be done */
} Index;

typedef struct IndexedTable
{
    char *name;
    GPtrArray *columns;
    GPtrArray *indexes; /* the clustered one first */
    gboolean is_large;  /* it may take more than a page */
    gboolean is_read;   /* its entries are all known */
} IndexedTable;

/* The tables, as an array that takes the entries of the old one, which may be NULL. */
extern GPtrArray *indexes_define(Connection *reader, GPtrArray *old, GError **error);

/* NULL if it is unknown, as the hidden index of a table with no key is. */
extern Index *indexes_find(const GPtrArray *tables, const char *table_name, const char *name);

/* Brings the entries up to date.  The reader is the owner, at READ UNCOMMITTED. */
extern void indexes_read_entries(IndexedTable *table, Connection *reader, const Progress *progress);

/* The entry that a lock is on, which is added if need be; NULL if that cannot be told. */
extern Entry *index_find_entry(Index *index, const ServerLock *lock);

/* New text.  The index may be NULL. */
extern char *index_name_key(const Index *index, const ServerLock *lock);

/*
 * As LockReading.indexes has it; NULL unless every entry is known and can be put in order.
 * The stalled steps, which are 0 for other sessions, wait at a secondary index of its table.
 */
extern json_t *index_describe(Index *index, Connection *reader, const int *stalled);

#endif

/*
 * relation.h
 *    Tables, their rows, and the values that a row has had.  A row is known by its primary key,
 *    so a change of key is a delete and an insert.
 *
 * Rows and images are made once and then shared: two are equal if their pointers are.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_RELATION_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_RELATION_H

#include "engine/mysql/graph/arena.h"
#include "engine/reply.h"

/* In one table.  All of them are read after each write, and copied to the shadow. */
#define MAX_FOLLOWED_ROWS 10000

/* Tables past the 64th share bits, which only makes for more work. */
typedef guint64 TableSet;

typedef enum Notation
{
    NOTATION_TEXT,
    NOTATION_NUMBER,
    NOTATION_BYTES /* in hexadecimal */
} Notation;

typedef struct Column
{
    const char *name;
    const char *quoted;
    const char *selected; /* an expression that gives its value as text, and loses nothing */
    Notation notation;
    gboolean in_key;
    gboolean generated;
    gboolean is_integer;   /* and prints as a literal is written */
    gboolean sets_itself;  /* ON UPDATE */
    gboolean stands_alone; /* no index, constraint or other column names it */
} Column;

/* All rows that have been met, in any table. */
typedef struct Store
{
    Arena *arena;
    GPtrArray *tables; /* Relation; only those that can be followed */
    GPtrArray *rows;
    guint images;
} Store;

typedef struct Relation
{
    Store *store;
    const char *name;
    const char *quoted;
    guint index;
    TableSet bit;
    GPtrArray *columns;
    int counter; /* the index of its AUTO_INCREMENT column, or NONE */
    GHashTable *rows;
    GHashTable *images;
} Relation;

typedef struct Image Image;

typedef struct Row
{
    Relation *table;
    guint index;          /* among the store's */
    const char *key;      /* as relation_key_sql() gives it */
    const Image *initial; /* as the set-up left it */
    const Image *any;
} Row;

/* Where the row does not exist, its image is NULL. */
struct Image
{
    Row *row;
    guint id; /* from 1 */
    const char **cells;
};

/* Takes SHOW CREATE TABLE and SHOW COLUMNS.  Returns NULL, and adds nothing, if it has no key. */
extern Relation *relation_add(Store *store, const char *name, const char *definition,
                              const Result *columns);

/* A new expression for a row's key.  The prefix is empty, or "NEW." in a trigger. */
extern char *relation_key_sql(const Relation *table, const char *prefix);

/* A copy of the image, but for one column. */
extern const Image *image_with(const Image *image, guint column, const Image *source);

static inline gboolean
images_differ_at(const Image *a, const Image *b, guint column)
{
    return a == NULL || b == NULL ? a != b : g_strcmp0(a->cells[column], b->cells[column]) != 0;
}

/* An image for each row, by its index.  Rows past its end are as the set-up left them. */
typedef GPtrArray State;

extern const Image *state_get(const State *state, const Row *row);
extern void state_set(State *state, const Row *row, const Image *image);

/* Appends a query for each of the tables; state_read() takes their results, from the first on. */
extern void store_append_queries(const Store *store, TableSet tables, GString *sql);
extern State *state_read(Store *store, TableSet tables, const Reply *reply, guint first);

/* Appends SQL that brings those tables to the state, from empty or else from their initial rows. */
extern void state_append_load(const Store *store, const State *state, TableSet tables,
                              gboolean from_empty, GString *sql);

#endif

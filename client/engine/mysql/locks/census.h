/*
 * census.h
 *    The locks of one moment, in one form whichever server and source told of them.
 *    A census owns its locks, and a lock its strings.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_CENSUS_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_CENSUS_H

#include "containers.h"
#include "engine/mysql/scratch.h"

/* The first five are on an index's record. */
typedef enum Reach
{
    REACH_RECORD,
    REACH_GAP, /* before the record */
    REACH_NEXT_KEY,
    REACH_INSERT,   /* an insert intention */
    REACH_UNLISTED, /* one of the first three, but the server does not say which */
    REACH_TABLE,
    REACH_METADATA
} Reach;

/* One field of an index's record: as stored, or as the server words it, or with neither, NULL. */
typedef struct KeyField
{
    GByteArray *bytes;
    char *text;
    gboolean is_cut;
} KeyField;

typedef struct ServerLock
{
    int thread; /* a connection's id, or 0 */
    char *transaction;
    Reach reach;
    char *mode; /* "S", "X", "IS", "IX", "AUTO_INC"; or a metadata lock's type */
    gboolean granted;
    char *object_type; /* of a metadata lock */
    char *schema;      /* these four may be NULL */
    char *name;
    char *partition;
    char *index;
    char *place; /* the same for all locks in one queue, within a census */
    gboolean is_supremum;
    GArray *fields;      /* KeyField */
    gint64 age;          /* of a request, in microseconds, where the server tells */
    guint64 turn;        /* requests queue in this order */
    GPtrArray *blockers; /* ServerLock, not owned */
} ServerLock;

/* An InnoDB transaction, as its status text has it. */
typedef struct Holder
{
    int thread;
    char *id;
    gboolean is_cut; /* it has locks that are not listed */
} Holder;

typedef struct Census
{
    GPtrArray *locks;
    GArray *holders;
    gboolean is_cut; /* whole transactions are missing */
} Census;

static inline gboolean
lock_is_on_record(const ServerLock *lock)
{
    return lock->reach < REACH_TABLE;
}

extern Census *census_new(void);
extern void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

extern ServerLock *census_add(Census *census, int thread, Reach reach, const char *mode,
                              gboolean granted);

/* Adds a granted lock on the same thing as another. */
extern ServerLock *census_add_beside(Census *census, const ServerLock *other, int thread,
                                     Reach reach, const char *mode);

/* Sets a record lock's place.  On a page's supremum, which is no row, there is only the gap. */
extern void lock_set_record(ServerLock *lock, const char *space, const char *page,
                            const char *heap);

/* Adds KeyFields from a key as the server words it, "'kim', 7, 0x8F"; or none for NULL. */
extern GArray *key_fields_new(void);
extern void key_fields_read(GArray *fields, const char *text);

/* Finds the blockers of InnoDB's requests, by its rules and their turns. */
extern void census_link_innodb(Census *census);

/* NULL if the thread waits for nothing. */
extern ServerLock *census_find_request(const Census *census, int thread);

/* Of a number that the server gave as text, or 0 for NULL. */
extern gint64 number_of(const char *text);

/* A new string of the next name in quotes, past which it moves. */
extern char *read_quoted_name(const char **next);

#endif

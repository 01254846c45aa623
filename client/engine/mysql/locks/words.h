/*
 * words.h
 *    What each of the server's locks is called, and what it keeps others from doing.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_WORDS_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_WORDS_H

#include "engine/mysql/locks/census.h"

/* Where on its index a record lock is. */
typedef struct Whereabouts
{
    const char *key; /* NULL on a supremum */
    gboolean is_clustered;
    gboolean is_last_page; /* or at least the only one that is known */
} Whereabouts;

/* A new Lock with its kind, mode, table, index, key, target and sentence. */
extern Lock *words_describe(const ServerLock *lock, Whereabouts where);

/* A new Lock that stands for those of a session that are not named: so many, or with 0, some. */
extern Lock *words_describe_rest(int thread, guint count);

#endif

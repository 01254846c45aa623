/*
 * rewrite.h
 *    What shrinking and fixing need to know of SQL text, and change in it.  This
 *    goes by tokens and parentheses alone; the server judges what comes of it.
 */
#ifndef ISOLATE_SQL_REWRITE_H
#define ISOLATE_SQL_REWRITE_H

#include "sql/token.h"

/* Weakest first. */
typedef enum RowLock
{
    ROW_LOCK_NONE,
    ROW_LOCK_KEY_SHARE,
    ROW_LOCK_SHARE,
    ROW_LOCK_NO_KEY_UPDATE,
    ROW_LOCK_UPDATE
} RowLock;

/* A copy in which each SELECT with a FROM, nested ones too, takes at least this lock. */
extern char *rewrite_add_lock(const char *sql, RowLock lock);

/* A copy with one locking clause in the place of another. */
extern char *rewrite_swap_lock(const char *sql, RowLock from, RowLock to);

/* Whether they have the same tokens, but for numbers and strings. */
extern gboolean rewrite_same_but_for_values(const char *a, const char *b);

/* A new array of Token, each a whole row in the VALUES of an INSERT; else empty. */
extern GArray *rewrite_find_rows(const char *statement);

#endif

/*
 * lock.h
 *    The lock that lets one recorder at a time change the preload lists.
 *    It needs no extension, ends with its connection, and only a superuser can hold it.
 */
#ifndef ISOLATE_RECORD_LOCK_H
#define ISOLATE_RECORD_LOCK_H

#include "engine/postgres/connection.h"

/* Its value is the first half of the lock's key: "isol" in ASCII, and one more. */
typedef enum LockScope
{
    LOCK_DATABASE = 1769172844,
    LOCK_SERVER
} LockScope;

/* Fails if another recorder still has it after a few seconds. */
extern gboolean lock_take(Connection *observer, LockScope scope, GError **error);
extern gboolean lock_release(Connection *observer, GError **error);

#endif

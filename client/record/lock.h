/*
 * lock.h
 *    The lock that lets one recorder at a time change a database's preload list.
 *    It needs no extension, ends with its connection, and only a superuser can hold it.
 */
#ifndef ISOLATE_RECORD_LOCK_H
#define ISOLATE_RECORD_LOCK_H

#include "engine/postgres/connection.h"

/* Fails if another recorder still has it after a few seconds. */
extern gboolean lock_take(Connection *observer, GError **error);

#endif

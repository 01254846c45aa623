/*
 * pool.h
 *    Idle connections, kept from one run for the next.  Starting a backend and
 *    warming its caches takes several times as long as a typical run.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_POOL_H
#define ISOLATE_ENGINE_POSTGRES_POOL_H

#include "engine/postgres/connection.h"

typedef GPtrArray Pool;

extern Pool *pool_new(void);

/* Hands over a connection made with this very string, or else dials one. */
extern Connection *pool_take(Pool *pool, const char *conninfo);

/* Whether pool_take() would hand over an idle connection. */
extern gboolean pool_holds(const Pool *pool, const char *conninfo);

/* Takes over an idle connection, which the caller has reset. */
extern void pool_keep(Pool *pool, Connection *connection);

/* Closes them all, and waits until their backends have exited. */
extern gboolean pool_drain(Pool *pool, GError **error);

extern void pool_free(Pool *pool);

#endif

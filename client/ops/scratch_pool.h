/*
 * scratch_pool.h
 *    Scratch databases for runs that happen at the same time, kept warm between them.
 *
 * Each has a private cluster to itself, unless the user named a server.  Snapshots,
 * SSI's safe snapshots and the names of prepared transactions span a cluster, so
 * only then can no run tell that there are others.  Any thread may call, but it must
 * outlive the pool: the kernel stops a cluster when the thread that started it ends.
 */
#ifndef ISOLATE_OPS_SCRATCH_POOL_H
#define ISOLATE_OPS_SCRATCH_POOL_H

#include "engine/engine.h"

#define SCRATCH_POOL_MAX 32

typedef struct ScratchPool ScratchPool;

/* The options' strings must outlive it. */
extern ScratchPool *scratch_pool_new(const ServerOptions *options);

/* Every scratch database must have been given back. */
extern void scratch_pool_free(ScratchPool *pool);

/* Lends a scratch database for a scenario of that engine.  Fails if all are in use for long. */
extern Scratch *scratch_pool_take(ScratchPool *pool, EngineKind engine, GError **error);
extern void scratch_pool_give_back(ScratchPool *pool, Scratch *scratch);

/* Closes those, all but the last one used, that have been idle since that monotonic time. */
extern void scratch_pool_trim(ScratchPool *pool, gint64 since);

#endif

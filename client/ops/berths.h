/*
 * berths.h
 *    Scratch databases for runs that happen at the same time, kept warm between them.
 *
 * Each has a private cluster to itself, unless the user named a server.  Snapshots,
 * SSI's safe snapshots and the names of prepared transactions span a cluster, so
 * only then can no run tell that there are others.  Any thread may call, but it must
 * outlive the berths: the kernel stops a cluster when the thread that started it ends.
 */
#ifndef ISOLATE_OPS_BERTHS_H
#define ISOLATE_OPS_BERTHS_H

#include "engine/postgres/scratch.h"

#define BERTHS_MAX 32

typedef struct Berths Berths;

/* The options' strings must outlive it. */
extern Berths *berths_new(const ServerOptions *options);

/* Every scratch database must have been given back. */
extern void berths_free(Berths *berths);

/* Lends a scratch database.  Fails if all are in use for long. */
extern Scratch *berths_take(Berths *berths, GError **error);
extern void berths_give_back(Berths *berths, Scratch *scratch);

/* Closes those, all but the last one used, that have been idle since that monotonic time. */
extern void berths_trim(Berths *berths, gint64 since);

#endif

/*
 * cluster.h
 *    A private PostgreSQL server: a Unix socket in a 0700 directory, no TCP,
 *    one database, and the extension's library within reach.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_CLUSTER_H
#define ISOLATE_ENGINE_POSTGRES_CLUSTER_H

#include "engine/postgres/installation.h"

/* Some specs name the database in which PostgreSQL's own suite runs them. */
#define CLUSTER_DATABASE "isolation_regression"

typedef struct Cluster Cluster;

extern Cluster *cluster_start(const Installation *installation, GError **error);

/* Stops the server, removes its files, and frees the cluster. */
extern void cluster_stop(Cluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_stop)

/* A new connection string for its superuser. */
extern GString *cluster_conninfo(const Cluster *cluster);

#endif

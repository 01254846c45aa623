/*
 * edges.h
 *    The dependencies of a history that has been followed, with their guards, and the reads
 *    that saw a version which was not kept.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_EDGES_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_EDGES_H

#include "engine/mysql/graph/history.h"

/* For each statement.  Further rows are swapped only with the rest of their transaction's. */
#define MAX_ROWS_SWAPPED 16

/* Provisional edges are those of transactions that have not committed. */
extern void edges_find(History *history, gboolean provisional_too);

extern const Action *edge_from_action(const Dependency *edge);
extern const Action *edge_to_action(const Dependency *edge);

#endif

/*
 * guard.h
 *    Asks the shadow for the facts by which common/guard.h judges a stale read.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_GUARD_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_GUARD_H

#include "engine/mysql/graph/history.h"

/* Sets the guard of an rw edge between committed transactions. */
extern void guard_find(const History *history, Dependency *edge);

#endif

/*
 * findings.h
 *    The findings of a history that has its edges; and if there are none, its serial order.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_FINDINGS_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_FINDINGS_H

#include "engine/mysql/graph/history.h"

extern void findings_find(History *history);

#endif

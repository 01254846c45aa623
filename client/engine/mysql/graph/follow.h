/*
 * follow.h
 *    Goes through the journal, and fills a new history with its transactions, statements,
 *    versions and writes.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_FOLLOW_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_FOLLOW_H

#include "engine/mysql/graph/history.h"

extern void follow_journal(History *history);

#endif

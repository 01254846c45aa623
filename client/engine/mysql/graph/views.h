/*
 * views.h
 *    Finds which version of each row a statement saw, and what it wrote.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_VIEWS_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_VIEWS_H

#include "engine/mysql/graph/history.h"

/*
 * Gives the statements that ended in the interval their views, effects and versions, and ends
 * their transactions if they were in autocommit.  Failing that, the history has a gap.
 */
extern void views_explain(History *history, GPtrArray *actions, const Interval *interval,
                          guint now);

extern void views_end_txn(History *history, Txn *txn, guint now, gboolean commits);

#endif

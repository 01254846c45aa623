/*
 * From edges to findings: feeding the graph, and keeping the cycles it reports.
 */
#ifndef ISOLATE_EDGES_FINDINGS_H
#define ISOLATE_EDGES_FINDINGS_H

#include "history/history.h"

/* Start over, in a new history. */
extern void findings_reset(void);

/* The transaction has committed, and history->edges holds its edges from that index on. */
extern void findings_add_commit(Transaction *transaction, int first_edge);

/* Call after the last commit of a batch, before anything tentative is derived. */
extern void findings_finish(void);

/* Set each committed transaction's serial_position, to 0 if there is no serial order. */
extern void findings_order_serially(void);

/* The graph's node that holds the transaction has the id and name of its first transaction. */
extern int findings_node(const Transaction *transaction);
extern const char *findings_node_name(const Transaction *transaction);

#endif

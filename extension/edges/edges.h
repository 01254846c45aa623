/*
 * Deriving the edges between a transaction and those that ended before it.
 */
#ifndef ISOLATE_EDGES_EDGES_H
#define ISOLATE_EDGES_EDGES_H

#include "history/history.h"

/* Add the edges of a transaction that has just ended to history->edges. */
extern void edges_derive_ended(Transaction *transaction);

/* Add those of every open transaction, tentatively. */
extern void edges_derive_open(void);

/* A provisional edge makes no finding. */
extern bool edge_is_provisional(const Edge *edge);

/* The statements at the edge's two ends, and the one of them that came later. */
extern Statement *edge_from_statement(const Edge *edge);
extern Statement *edge_to_statement(const Edge *edge);
extern Statement *edge_later_statement(const Edge *edge);

/* The version that shows what a write did, and the statement that made it. */
extern const Version *write_telling_version(const Write *write, const Read *read);

#endif

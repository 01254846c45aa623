/*
 * All that a transaction read: its scans, and the reads that no scan shows.
 */
#ifndef ISOLATE_EDGES_READS_H
#define ISOLATE_EDGES_READS_H

#include "history/history.h"

/* "standing" is false if no later write can matter to the read. */
typedef void (*ReadHandler)(Read *read, bool standing);

/*
 * Give each read its probe, and pass it to the handler.  The transaction's
 * writes have been settled.  Reads that are no scan are palloc'd.
 */
extern void reads_visit(const Transaction *transaction, ReadHandler handler);

#endif

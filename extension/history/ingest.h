/*
 * Turning events into sessions, transactions, statements and reads.
 */
#ifndef ISOLATE_HISTORY_INGEST_H
#define ISOLATE_HISTORY_INGEST_H

#include "history/history.h"

#define PARTIAL_GAP                                                                                \
    "the transaction that started the recording had already written, and was still open when "     \
    "another began"

/* Start over, in a new history. */
extern void ingest_reset(int nlogs);

/* Returns the transaction that this event ended, if it is one worth showing. */
extern Transaction *ingest_event(const Event *event, int log);

#endif

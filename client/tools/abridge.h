/*
 * abridge.h
 *    A trace's JSON cut down for an agent: no empty detail, and each lock spelt out
 *    where the trace has its id.  It only selects, so it cannot disagree with a
 *    report.  Each function returns a new object.
 */
#ifndef ISOLATE_TOOLS_ABRIDGE_H
#define ISOLATE_TOOLS_ABRIDGE_H

#include "ops/operation.h"

#define ABRIDGE_PARTS                                                                              \
    "steps, events, transactions, statements, reads, versions, visibility, edges, anomalies, "     \
    "notes, failures, invariants, locks, states, deadlocks, tables"

/* These take a result of the operation "run" or "recall". */
extern json_t *abridge_finished(const json_t *result);

/* These take results of "inspect" and its kin.  The steps and edges are those new since before. */
extern json_t *abridge_open(const json_t *view);
extern json_t *abridge_move(const json_t *before, const json_t *after);

/* The items of a part that fit in a result, from that offset.  With a step above 0, only its own.
 */
extern json_t *abridge_part(const json_t *trace, const char *part, json_int_t step, gsize offset,
                            GError **error);

#endif

/*
 * calls.h
 *    The calls of tools that are under way, each on a thread of its own, so that a
 *    long search holds up nothing else and can be cancelled.  Any thread may call.
 */
#ifndef ISOLATE_MCP_CALLS_H
#define ISOLATE_MCP_CALLS_H

#include "mcp/message.h"
#include "tools/tools.h"

#define CALLS_MAX 64

typedef struct Calls Calls;

extern Calls *calls_new(Workspace *workspace);

/* Cancels the calls, and waits for them to end. */
extern void calls_free(Calls *calls);

/* A new queue of JSON values. */
extern GAsyncQueue *calls_new_outbox(void);

/*
 * Puts in the outbox any messages of progress, then the answer unless the call is
 * cancelled, and last a JSON null.  The calls of a batch share one answer and one null.
 * Calls with the same handle take their turns in order.
 */
extern void calls_start(Calls *calls, const Tool *tool, json_t *arguments, const Request *request,
                        const char *peer, GAsyncQueue *outbox);

/* Takes over the answer, which may be NULL.  The last one frees the batch, and gets all its
 * answers. */
extern json_t *calls_add_to_batch(Batch *batch, json_t *answer);

/* Cancels any that have this peer, this id and this outbox.  NULL matches all. */
extern void calls_cancel(Calls *calls, const char *peer, const json_t *id,
                         const GAsyncQueue *outbox);

/* Waits for all to end, but not past that monotonic time. */
extern void calls_await(Calls *calls, gint64 deadline);

#endif

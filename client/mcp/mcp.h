/*
 * mcp.h
 *    The Model Context Protocol, apart from any transport.  docs/mcp.md is its manual.
 *
 * Nothing is remembered about a client.  A request that names revision 2026-07-28
 * gets that revision's rules, and any other those of the revisions that begin with
 * "initialize".  Any thread may call.
 */
#ifndef ISOLATE_MCP_MCP_H
#define ISOLATE_MCP_MCP_H

#include "mcp/calls.h"

#define MCP_MAX_MESSAGE_BYTES (2 << 20)

/* What HTTP says of a message, in its headers.  Each may be NULL. */
typedef struct McpHeaders
{
    const char *version;
    const char *method;
    const char *name;
} McpHeaders;

/* Where a message came from. */
typedef struct McpPeer
{
    const char *name;          /* only a peer of the same name can cancel its calls; may be NULL */
    const McpHeaders *headers; /* NULL if the transport has none */
    GAsyncQueue *outbox;       /* for what a tool has to say; see calls_start() */
} McpPeer;

typedef enum McpOutcome
{
    MCP_ANSWERED,
    MCP_INITIALIZED, /* answered, and it was "initialize" */
    MCP_MALFORMED,   /* answered with an error in the message's form, revision or headers */
    MCP_UNKNOWN,     /* answered that there is no such method */
    MCP_NOTIFIED,    /* it needs no answer */
    MCP_STARTED      /* a tool is at work, and will answer through the outbox */
} McpOutcome;

typedef struct McpReceipt
{
    McpOutcome outcome;
    json_t *answer;  /* new; NULL if notified or started */
    gboolean modern; /* the message was of revision 2026-07-28 */
} McpReceipt;

/* Takes one message or a batch of them, and never waits for a tool. */
extern McpReceipt mcp_receive(Calls *calls, const McpPeer *peer, const char *bytes, gsize length);

/* A new answer to a message that is over the limit. */
extern json_t *mcp_refuse_oversize(void);

#endif

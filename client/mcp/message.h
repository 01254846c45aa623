/*
 * message.h
 *    The JSON-RPC messages that the server sends.  Each function takes over its
 *    result, text and data, borrows the rest, and returns a new object.
 */
#ifndef ISOLATE_MCP_MESSAGE_H
#define ISOLATE_MCP_MESSAGE_H

#include "containers.h"

#define META_PREFIX "io.modelcontextprotocol/"

typedef enum ErrorCode
{
    ERROR_PARSE = -32700,
    ERROR_INVALID_REQUEST = -32600,
    ERROR_NO_METHOD = -32601,
    ERROR_INVALID_PARAMS = -32602,
    ERROR_LEGACY_NO_RESOURCE = -32002,
    ERROR_HEADER_MISMATCH = -32020,
    ERROR_UNSUPPORTED_VERSION = -32022
} ErrorCode;

/* The answers to an array of requests, sent together.  Only revision 2025-03-26 has such arrays. */
typedef struct Batch
{
    gsize awaited; /* calls of calls_add_to_batch() */
    json_t *answers;
} Batch;

/* What must be known of a request to answer it. */
typedef struct Request
{
    json_t *id;
    json_t *progress_token; /* may be NULL */
    gboolean modern;
    Batch *batch; /* NULL if the request came alone */
} Request;

extern json_t *message_server_info(void);
extern json_t *message_result(const Request *request, json_t *result);

/* The id and the data may be NULL. */
extern json_t *message_error(json_t *id, ErrorCode code, json_t *text, json_t *data);

/* The count must grow from one to the next. */
extern json_t *message_progress(const Request *request, guint count, json_t *text);

/* A tool's result, both as structure and as text; or with NULL, its failure. */
extern json_t *message_tool_result(const Request *request, json_t *result, const GError *error);

#endif

#include "web/mcp_route.h"

#include "web/access.h"
#include "web/respond.h"

#define SESSION_HEADER "Mcp-Session-Id"

/* Only a write shows that a client has hung up, and so cancelled. */
#define LONGEST_SILENCE (200 * G_TIME_SPAN_MILLISECOND)

/* The stream of one call of a tool, or of a batch of them. */
typedef struct CallStream
{
    Calls *calls;
    GAsyncQueue *outbox;
    gboolean modern;
} CallStream;

static gboolean
next_message(gpointer data, GString *events)
{
    g_autoptr(json_t) message =
        g_async_queue_timeout_pop(((CallStream *) data)->outbox, LONGEST_SILENCE);
    g_autofree char *text =
        message != NULL && !json_is_null(message) ? json_dumps(message, JSON_COMPACT) : NULL;

    if (text != NULL)
        g_string_append_printf(events, "data: %s\n\n", text);
    return !json_is_null(message);
}

/* The earlier revisions cancel by a notification alone. */
static void
end_stream(gpointer data)
{
    CallStream *stream = data;

    if (stream->modern)
        calls_cancel(stream->calls, NULL, NULL, stream->outbox);
    g_async_queue_unref(stream->outbox);
    g_free(stream);
}

static enum MHD_Result
start_stream(struct MHD_Connection *connection, CallStream stream)
{
    g_async_queue_ref(stream.outbox);
    return respond_stream(connection, next_message, g_memdup2(&stream, sizeof stream), end_stream);
}

/* A session is only a name, which tells one client's request ids from another's. */
static enum MHD_Result
begin_session(struct MHD_Connection *connection, json_t *answer)
{
    g_autofree char *session = access_new_secret();

    return respond_json_with(connection, MHD_HTTP_OK, answer, SESSION_HEADER, session);
}

enum MHD_Result
mcp_route_serve(Calls *calls, struct MHD_Connection *connection, const GString *body)
{
    g_autoptr(GAsyncQueue) outbox = calls_new_outbox();
    McpHeaders headers = {request_header(connection, "MCP-Protocol-Version"),
                          request_header(connection, "Mcp-Method"),
                          request_header(connection, "Mcp-Name")};
    McpPeer peer = {request_header(connection, SESSION_HEADER), &headers, outbox};
    McpReceipt receipt = mcp_receive(calls, &peer, body->str, body->len);

    switch (receipt.outcome)
    {
        case MCP_STARTED:
            return start_stream(connection, (CallStream){calls, outbox, receipt.modern});
        case MCP_NOTIFIED:
            return respond_accepted(connection);
        case MCP_INITIALIZED:
            return begin_session(connection, receipt.answer);
        case MCP_MALFORMED:
            return respond_json(connection, MHD_HTTP_BAD_REQUEST, receipt.answer);
        case MCP_UNKNOWN:
            /* In the earlier revisions, 404 says that the session has ended. */
            return respond_json(connection, receipt.modern ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK,
                                receipt.answer);
        default:
            return respond_json(connection, MHD_HTTP_OK, receipt.answer);
    }
}

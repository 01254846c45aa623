#include "mcp/mcp.h"

#include <string.h>

#include "mcp/message.h"
#include "mcp/resources.h"
#include "tools/tools.h"

#define ENCODED_START "=?base64?"
#define ENCODED_END "?="

/* What is listed or read changes only with the program. */
#define FRESH_MILLISECONDS 3600000

/* Later revisions forbid batches, and their names sort by date. */
#define LAST_WITH_BATCHES "2025-03-26"

/* Newest first.  All but the first begin with "initialize". */
static const char *const revisions[] = {"2026-07-28", "2025-11-25", "2025-06-18",
                                        "2025-03-26", "2024-11-05", NULL};

typedef struct Exchange
{
    Calls *calls;
    const McpPeer *peer;
    const char *method;
    json_t *params; /* may be NULL */
    Request request;
} Exchange;

static McpReceipt
answer(const Exchange *exchange, json_t *result)
{
    return (McpReceipt){.outcome = MCP_ANSWERED,
                        .answer = message_result(&exchange->request, result)};
}

/* Takes over the text and the data, which may be NULL. */
static McpReceipt
refuse(const Exchange *exchange, McpOutcome outcome, ErrorCode code, json_t *text, json_t *data)
{
    return (McpReceipt){.outcome = outcome,
                        .answer = message_error(exchange->request.id, code, text, data)};
}

static McpReceipt
answer_constant(const Exchange *exchange, json_t *result)
{
    if (exchange->request.modern)
        json_object_update_new(
            result, json_pack("{s:i, s:s}", "ttlMs", FRESH_MILLISECONDS, "cacheScope", "public"));
    return answer(exchange, result);
}

static json_t *
list_revisions(void)
{
    json_t *array = json_array();

    for (const char *const *revision = revisions; *revision != NULL; revision++)
        json_array_append_new(array, json_string(*revision));
    return array;
}

/* Takes over the members. */
static json_t *
introduce(json_t *members)
{
    json_object_update_new(members, json_pack("{s:{s:{}, s:{}}, s:s}", "capabilities", "tools",
                                              "resources", "instructions", tools_instructions));
    return members;
}

static McpReceipt
discover(const Exchange *exchange)
{
    return answer_constant(exchange,
                           introduce(json_pack("{s:o}", "supportedVersions", list_revisions())));
}

static McpReceipt
initialize(const Exchange *exchange)
{
    const char *wanted = member_text(exchange->params, "protocolVersion");
    const char *revision =
        wanted != NULL && g_strv_contains(revisions + 1, wanted) ? wanted : revisions[1];
    McpReceipt receipt =
        answer(exchange, introduce(json_pack("{s:s, s:o}", "protocolVersion", revision,
                                             "serverInfo", message_server_info())));

    receipt.outcome = MCP_INITIALIZED;
    return receipt;
}

static McpReceipt
ping(const Exchange *exchange)
{
    return answer(exchange, json_object());
}

static McpReceipt
list_tools(const Exchange *exchange)
{
    return answer_constant(exchange, json_pack("{s:o}", "tools", tools_list()));
}

static McpReceipt
call_tool(const Exchange *exchange)
{
    const char *name = member_text(exchange->params, "name");
    const Tool *tool = tools_find(name);
    json_t *arguments = json_object_get(exchange->params, "arguments");

    if (tool == NULL)
        return refuse(exchange, MCP_ANSWERED, ERROR_INVALID_PARAMS,
                      json_sprintf("there is no tool \"%s\"", name != NULL ? name : ""), NULL);
    if (arguments != NULL && !json_is_null(arguments) && !json_is_object(arguments))
        return refuse(exchange, MCP_ANSWERED, ERROR_INVALID_PARAMS,
                      json_string("\"arguments\" must be an object"), NULL);
    calls_start(exchange->calls, tool, arguments, &exchange->request, exchange->peer->name,
                exchange->peer->outbox);
    return (McpReceipt){.outcome = MCP_STARTED};
}

static McpReceipt
list_resources(const Exchange *exchange)
{
    return answer_constant(exchange, json_pack("{s:o}", "resources", resources_list()));
}

static McpReceipt
list_templates(const Exchange *exchange)
{
    return answer_constant(exchange, json_pack("{s:[]}", "resourceTemplates"));
}

static McpReceipt
read_resource(const Exchange *exchange)
{
    const char *uri = member_text(exchange->params, "uri");
    json_t *contents = resources_read(uri);

    if (contents != NULL)
        return answer_constant(exchange, json_pack("{s:[o]}", "contents", contents));
    return refuse(exchange, MCP_ANSWERED,
                  exchange->request.modern ? ERROR_INVALID_PARAMS : ERROR_LEGACY_NO_RESOURCE,
                  json_string("there is no such resource"), json_pack("{s:s?}", "uri", uri));
}

typedef struct Method
{
    const char *name;
    gboolean legacy;
    gboolean modern;
    const char *subject; /* the parameter that HTTP repeats as Mcp-Name */
    McpReceipt (*serve)(const Exchange *exchange);
} Method;

static const Method methods[] = {
    {"initialize", TRUE, FALSE, NULL, initialize},
    {"ping", TRUE, FALSE, NULL, ping},
    {"server/discover", FALSE, TRUE, NULL, discover},
    {"tools/list", TRUE, TRUE, NULL, list_tools},
    {"tools/call", TRUE, TRUE, "name", call_tool},
    {"resources/list", TRUE, TRUE, NULL, list_resources},
    {"resources/templates/list", TRUE, TRUE, NULL, list_templates},
    {"resources/read", TRUE, TRUE, "uri", read_resource},
};

static const Method *
find_method(const Exchange *exchange)
{
    for (gsize i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(methods[i].name, exchange->method) &&
            (exchange->request.modern ? methods[i].modern : methods[i].legacy))
            return &methods[i];
    return NULL;
}

static gboolean
name_matches(const char *header, const char *name)
{
    if (header == NULL || name == NULL)
        return header == name;

    g_autofree char *digits = g_base64_encode((const guchar *) name, strlen(name));
    g_autofree char *encoded = g_strconcat(ENCODED_START, digits, ENCODED_END, NULL);

    return g_str_equal(header, name) || g_str_equal(header, encoded);
}

/* The name of a header that is missing or contradicts the message, or NULL. */
static const char *
find_bad_header(const Exchange *exchange, const Method *method, const char *revision)
{
    const McpHeaders *headers = exchange->peer->headers;

    if (headers == NULL || revision == NULL)
        return NULL;
    if (g_strcmp0(headers->version, revision) != 0)
        return "MCP-Protocol-Version";
    if (!exchange->request.modern)
        return NULL;
    if (g_strcmp0(headers->method, exchange->method) != 0)
        return "Mcp-Method";
    if (method != NULL && method->subject != NULL &&
        !name_matches(headers->name, member_text(exchange->params, method->subject)))
        return "Mcp-Name";
    return NULL;
}

/* The revision is NULL if the client named none. */
static gboolean
has_batches(const char *revision)
{
    return g_strcmp0(revision, LAST_WITH_BATCHES) <= 0;
}

static McpReceipt
serve_request(Exchange *exchange)
{
    const McpHeaders *headers = exchange->peer->headers;
    const json_t *meta = json_object_get(exchange->params, "_meta");
    const char *stated = member_text(meta, META_PREFIX "protocolVersion");
    const char *revision = stated == NULL && headers != NULL ? headers->version : stated;

    exchange->request.modern = g_strcmp0(revision, revisions[0]) == 0;
    exchange->request.progress_token = json_object_get(meta, "progressToken");

    const Method *method = find_method(exchange);
    const char *bad_header = find_bad_header(exchange, method, stated);

    if (bad_header != NULL)
        return refuse(
            exchange, MCP_MALFORMED, ERROR_HEADER_MISMATCH,
            json_sprintf("the header %s is missing, or differs from the body", bad_header), NULL);
    if (revision != NULL && !g_strv_contains(revisions, revision))
        return refuse(exchange, MCP_MALFORMED, ERROR_UNSUPPORTED_VERSION,
                      json_string("unsupported protocol version"),
                      json_pack("{s:o, s:o*}", "supported", list_revisions(), "requested",
                                json_string(revision)));
    if (exchange->request.modern &&
        (stated == NULL ||
         !json_is_object(json_object_get(meta, META_PREFIX "clientCapabilities"))))
        return refuse(exchange, MCP_MALFORMED, ERROR_INVALID_PARAMS,
                      json_string("\"_meta\" needs " META_PREFIX "protocolVersion and " META_PREFIX
                                  "clientCapabilities"),
                      NULL);
    if (exchange->request.batch != NULL &&
        (!has_batches(revision) || g_str_equal(exchange->method, "initialize")))
        return refuse(exchange, MCP_MALFORMED, ERROR_INVALID_REQUEST,
                      json_string("this request may not be part of a batch"), NULL);
    if (method == NULL)
        return refuse(
            exchange, MCP_UNKNOWN, ERROR_NO_METHOD,
            json_sprintf("there is no method \"%s\" in %s", exchange->method,
                         revision != NULL ? revision : "a request that names no revision"),
            NULL);
    return method->serve(exchange);
}

static json_t *
find_id(const json_t *message)
{
    json_t *id = json_object_get(message, "id");

    return json_is_string(id) || json_is_integer(id) ? id : NULL;
}

/* C's strings end at a NUL, so none is let in; but the sender is to know which request had it. */
static McpReceipt
refuse_unreadable(const char *bytes, gsize length, const json_error_t *flaw)
{
    g_autoptr(json_t) message = json_loadb(bytes, length, JSON_ALLOW_NUL, NULL);
    g_autofree char *cause = g_utf8_make_valid(flaw->text, -1);

    return refuse(&(Exchange){.request.id = find_id(message)}, MCP_MALFORMED, ERROR_PARSE,
                  message != NULL ? json_string("a string may not hold \\u0000")
                                  : json_sprintf("the message is not JSON: %s", cause),
                  NULL);
}

static McpReceipt
receive_one(Calls *calls, const McpPeer *peer, const json_t *message, Batch *batch)
{
    Exchange exchange = {calls, peer, member_text(message, "method"),
                         json_object_get(message, "params"),
                         .request = {.id = find_id(message), .batch = batch}};

    if (g_strcmp0(member_text(message, "jsonrpc"), "2.0") != 0 || exchange.method == NULL ||
        json_object_get(message, "id") != exchange.request.id ||
        (exchange.params != NULL && !json_is_object(exchange.params)))
        return refuse(&exchange, MCP_MALFORMED, ERROR_INVALID_REQUEST,
                      json_string("a message must be one JSON-RPC 2.0 request or notification"),
                      NULL);
    if (exchange.request.id == NULL)
    {
        const json_t *id = json_object_get(exchange.params, "requestId");

        if (g_str_equal(exchange.method, "notifications/cancelled") && peer->name != NULL &&
            id != NULL)
            calls_cancel(calls, peer->name, id, NULL);
        return (McpReceipt){.outcome = MCP_NOTIFIED};
    }

    McpReceipt receipt = serve_request(&exchange);

    receipt.modern = exchange.request.modern;
    return receipt;
}

static McpReceipt
refuse_batch(json_t *text)
{
    return refuse(&(Exchange){0}, MCP_MALFORMED, ERROR_INVALID_REQUEST, text, NULL);
}

/* If its tools have all ended by the time that the last is started, the answer is ready here. */
static McpReceipt
receive_batch(Calls *calls, const McpPeer *peer, const json_t *messages)
{
    if (peer->headers != NULL && !has_batches(peer->headers->version))
        return refuse_batch(json_string("no revision after " LAST_WITH_BATCHES " has batches"));
    if (json_array_size(messages) == 0 || json_array_size(messages) > CALLS_MAX)
        return refuse_batch(json_sprintf("a batch must hold from 1 to %d messages", CALLS_MAX));

    Batch *batch = g_memdup2(&(Batch){json_array_size(messages) + 1, json_array()}, sizeof(Batch));

    json_foreach(message, messages)
    {
        McpReceipt receipt = receive_one(calls, peer, message, batch);

        if (receipt.outcome != MCP_STARTED)
            calls_add_to_batch(batch, receipt.answer);
    }

    g_autoptr(json_t) answers = calls_add_to_batch(batch, NULL);

    if (json_array_size(answers) > 0)
        return (McpReceipt){.outcome = MCP_ANSWERED, .answer = g_steal_pointer(&answers)};
    return (McpReceipt){.outcome = answers != NULL ? MCP_NOTIFIED : MCP_STARTED};
}

McpReceipt
mcp_receive(Calls *calls, const McpPeer *peer, const char *bytes, gsize length)
{
    json_error_t flaw;
    g_autoptr(json_t) message = json_loadb(bytes, length, JSON_DECODE_ANY, &flaw);

    if (message == NULL)
        return refuse_unreadable(bytes, length, &flaw);
    return json_is_array(message) ? receive_batch(calls, peer, message)
                                  : receive_one(calls, peer, message, NULL);
}

json_t *
mcp_refuse_oversize(void)
{
    return message_error(
        NULL, ERROR_INVALID_REQUEST,
        json_sprintf("the message is larger than %d MB", MCP_MAX_MESSAGE_BYTES >> 20), NULL);
}

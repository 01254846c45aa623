#include "web/web.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "assistant/assistant.h"
#include "ops/api.h"
#include "report/html.h"
#include "web/access.h"
#include "web/mcp_route.h"
#include "web/respond.h"

#define API_PREFIX "/api/"
#define MAX_CONNECTIONS 128
#define IDLE_CONNECTION_SECONDS 120

#define TOO_LARGE "the request is larger than 2 MB"
G_STATIC_ASSERT(WEB_MAX_REQUEST_BYTES == 2 << 20);

struct Web
{
    Workspace *workspace;
    Calls *tool_calls;
    struct MHD_Daemon *daemon;
    char *token;
};

/* A call whose body is still arriving. */
typedef struct Call
{
    const ApiOperation *operation; /* NULL for a message of MCP */
    GString *body;
} Call;

static enum MHD_Result
refuse(struct MHD_Connection *connection, Admission admission, const char *path)
{
    if (admission == REFUSED_HOST)
        return respond_error(connection, MHD_HTTP_FORBIDDEN, "the Host is not this machine");
    if (admission == REFUSED_ORIGIN)
        return respond_error(connection, MHD_HTTP_FORBIDDEN, "the Origin is another site");
    if (g_str_equal(path, "/"))
        return respond_page(connection, MHD_HTTP_UNAUTHORIZED, bundle_token);
    return respond_error(connection, MHD_HTTP_UNAUTHORIZED,
                         "the token is missing or out of date; open the address that "
                         "\"isolate serve\" printed");
}

static enum MHD_Result
begin_call(struct MHD_Connection *connection, const char *path, void **state)
{
    gboolean is_mcp = g_str_equal(path, MCP_ROUTE);
    const char *name = is_mcp ? "" : path + strlen(API_PREFIX);
    const ApiOperation *operation = api_find(name) ?: assistant_find(name);
    const char *length = request_header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);

    if (operation == NULL && !is_mcp)
        return respond_error(connection, MHD_HTTP_NOT_FOUND, "there is no such operation");
    if (length != NULL && g_ascii_strtoull(length, NULL, 10) > WEB_MAX_REQUEST_BYTES)
        return respond_error(connection, MHD_HTTP_CONTENT_TOO_LARGE, TOO_LARGE);

    Call *call = g_new(Call, 1);

    *call = (Call){operation, g_string_new(NULL)};
    *state = call;
    return MHD_YES;
}

/* Nothing of a request's body is read before it is admitted. */
static enum MHD_Result
route(Web *web, struct MHD_Connection *connection, const char *method, const char *path,
      void **state)
{
    Admission admission = access_admit(connection, web->token);
    gboolean is_call = g_str_has_prefix(path, API_PREFIX) || g_str_equal(path, MCP_ROUTE);
    const char *allowed = is_call ? MHD_HTTP_METHOD_POST : MHD_HTTP_METHOD_GET;

    if (admission != ADMITTED)
        return refuse(connection, admission, path);
    if (!g_str_equal(method, allowed))
        return respond_json_with(
            connection, MHD_HTTP_METHOD_NOT_ALLOWED,
            json_pack("{s:s}", "error", "operations and MCP take POST, and all else GET"),
            MHD_HTTP_HEADER_ALLOW, allowed);
    if (is_call)
        return begin_call(connection, path, state);
    if (g_str_equal(path, "/"))
        return respond_page(connection, MHD_HTTP_OK, bundle_workbench);
    if (g_str_equal(path, "/events"))
        return respond_events(connection, web->workspace);
    return respond_error(connection, MHD_HTTP_NOT_FOUND, "there is no such page");
}

/* An operation that fails has still been served, so its error comes with status 200. */
static enum MHD_Result
finish_call(Web *web, struct MHD_Connection *connection, const Call *call)
{
    json_error_t flaw;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) arguments = call->body->len > 0
                                      ? json_loadb(call->body->str, call->body->len, 0, &flaw)
                                      : json_object();

    if (!json_is_object(arguments))
        return respond_error(connection, MHD_HTTP_BAD_REQUEST,
                             arguments == NULL ? flaw.text : "the body must be a JSON object");

    json_t *result = api_call(web->workspace, call->operation, arguments, &error);

    return result != NULL
               ? respond_json(connection, MHD_HTTP_OK, json_pack("{s:o}", "result", result))
               : respond_error(connection, MHD_HTTP_OK, error->message);
}

/* Is called with the headers, then with each part of a body, then once more. */
static enum MHD_Result
handle(void *web, struct MHD_Connection *connection, const char *path, const char *method,
       const char *version G_GNUC_UNUSED, const char *part, size_t *size, void **state)
{
    Call *call = *state;

    if (call == NULL)
        return route(web, connection, method, path, state);
    if (*size == 0)
        return call->operation != NULL
                   ? finish_call(web, connection, call)
                   : mcp_route_serve(((Web *) web)->tool_calls, connection, call->body);
    if (call->body->len + *size > WEB_MAX_REQUEST_BYTES)
        return MHD_NO; /* a body of no stated length; no response can be sent in the middle of it */
    g_string_append_len(call->body, part, (gssize) *size);
    *size = 0;
    return MHD_YES;
}

static void
forget_call(void *web G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
            enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
    g_autofree Call *call = g_steal_pointer(state);

    if (call != NULL)
        g_string_free(call->body, TRUE);
}

Web *
web_start(Workspace *workspace, guint16 port, GError **error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    if (!assistant_open(workspace, error))
        return NULL;

    Web *web = g_new0(Web, 1);

    web->workspace = workspace;
    web->tool_calls = calls_new(workspace);
    web->token = access_new_secret();
    web->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_AUTO, port, NULL,
        NULL, handle, web, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_CONNECTION_LIMIT,
        (guint) MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (guint) IDLE_CONNECTION_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, forget_call, web, MHD_OPTION_END);
    if (web->daemon != NULL)
        return web;
    status_fail(error, STATUS_BAD_INPUT, "could not listen on port %u: %s; --port names another",
                port, g_strerror(errno));
    assistant_close(workspace);
    calls_free(web->tool_calls);
    g_free(web->token);
    g_free(web);
    return NULL;
}

char *
web_address(const Web *web)
{
    return g_strdup_printf("http://127.0.0.1:%u/?token=%s",
                           MHD_get_daemon_info(web->daemon, MHD_DAEMON_INFO_BIND_PORT)->port,
                           web->token);
}

void
web_stop(Web *web)
{
    workspace_wind_down(web->workspace);
    MHD_stop_daemon(web->daemon);
    assistant_close(web->workspace);
    calls_free(web->tool_calls);
    g_free(web->token);
    g_free(web);
}

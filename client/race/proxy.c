/*
 * Each of the test's connections has a thread.  A request is read whole, since it will be sent
 * many times.  Its Host header is passed on too, so the application's redirects and its checks
 * of the Origin name the proxy, and nothing needs rewriting.
 */
#include "race/proxy.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>

#include "race/tunnel.h"

#define HEADER_MEMORY (256 << 10)
#define BLOCK_SIZE 65536

struct Proxy
{
    const char *upstream;
    double patience;
    Traffic *traffic;
    struct MHD_Daemon *daemon;
    gint stopping;
    GMutex lock;          /* guards the next */
    GPtrArray *exchanges; /* those that a thread may be waiting for */
};

/* One request, from its first line until its reply has been sent. */
typedef struct Visit
{
    Proxy *proxy;
    HttpRequest *request; /* NULL once the traffic has it */
    Exchange *exchange;
    Tunnel *tunnel;
} Visit;

/* Only here is the target seen before it is decoded. */
static void *
begin_visit(void *data, const char *target, struct MHD_Connection *connection G_GNUC_UNUSED)
{
    Proxy *proxy = data;
    Visit visit = {.proxy = proxy,
                   .request = http_request_new(proxy->upstream, target, proxy->patience)};

    return g_memdup2(&visit, sizeof(visit));
}

static void
end_visit(void *data, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
          enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
    Proxy *proxy = data;
    g_autofree Visit *visit = g_steal_pointer(state);

    if (visit == NULL)
        return;
    g_mutex_lock(&proxy->lock);
    g_ptr_array_remove_fast(proxy->exchanges, visit->exchange);
    g_mutex_unlock(&proxy->lock);
    g_clear_pointer(&visit->exchange, exchange_free);
    g_clear_pointer(&visit->request, http_request_free);
    g_clear_pointer(&visit->tunnel, tunnel_free);
}

static enum MHD_Result
keep_header(void *headers, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
            const char *value)
{
    g_ptr_array_add(headers, g_strdup(name));
    g_ptr_array_add(headers, g_strdup(value != NULL ? value : ""));
    return MHD_YES;
}

/* The library writes the length itself, and refuses a value with no character at all. */
static enum MHD_Result
respond(struct MHD_Connection *connection, guint status, const GPtrArray *headers,
        struct MHD_Response *response)
{
    for (guint i = 0; headers != NULL && i < headers->len; i += 2)
    {
        const char *name = headers->pdata[i];
        const char *value = headers->pdata[i + 1];

        if (!header_is_hop_by_hop(name) && g_ascii_strcasecmp(name, "Content-Length") != 0)
            MHD_add_response_header(response, name, *value != '\0' ? value : " ");
    }

    enum MHD_Result queued = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result
respond_failure(struct MHD_Connection *connection, const char *cause)
{
    g_autofree char *text = g_strdup_printf("isolate: %s\n", cause);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
    return respond(connection, MHD_HTTP_BAD_GATEWAY, NULL, response);
}

static ssize_t
read_body(void *exchange, uint64_t position G_GNUC_UNUSED, char *buffer, size_t size)
{
    gssize count = exchange_read(exchange, buffer, size);

    return count == EXCHANGE_ENDED    ? MHD_CONTENT_READER_END_OF_STREAM
           : count == EXCHANGE_BROKEN ? MHD_CONTENT_READER_END_WITH_ERROR
                                      : count;
}

static enum MHD_Result
serve_request(Visit *visit, struct MHD_Connection *connection)
{
    Proxy *proxy = visit->proxy;
    g_autoptr(GError) error = NULL;
    gboolean is_head = g_str_equal(visit->request->method, MHD_HTTP_METHOD_HEAD);
    guint status;

    visit->exchange = exchange_expect(visit->request);
    g_mutex_lock(&proxy->lock);
    g_ptr_array_add(proxy->exchanges, visit->exchange);
    g_mutex_unlock(&proxy->lock);
    if (!traffic_serve(proxy->traffic, g_steal_pointer(&visit->request), &error))
        return respond_failure(connection, error->message);

    const GPtrArray *headers = exchange_await_head(visit->exchange, &status);

    if (headers == NULL)
        return respond_failure(connection, "the application did not answer");

    const char *length = headers_find(headers, "Content-Length");
    gboolean sized = length != NULL && headers_find(headers, "Transfer-Encoding") == NULL;
    struct MHD_Response *response =
        MHD_create_response_from_callback(sized ? g_ascii_strtoull(length, NULL, 10)
                                          : status == MHD_HTTP_NOT_MODIFIED ? 0
                                                                            : MHD_SIZE_UNKNOWN,
                                          BLOCK_SIZE, read_body, visit->exchange, NULL);

    /* Given no length, the library sends a last chunk even where no body may follow. */
    if (is_head && !sized)
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    return respond(connection, status, headers, response);
}

static void
relay(void *data, struct MHD_Connection *connection G_GNUC_UNUSED, void *state G_GNUC_UNUSED,
      const char *early, size_t length, MHD_socket socket, struct MHD_UpgradeResponseHandle *handle)
{
    Visit *visit = data;

    tunnel_relay(visit->tunnel, socket, early, length, &visit->proxy->stopping);
    g_clear_pointer(&visit->tunnel, tunnel_free);
    MHD_upgrade_action(handle, MHD_UPGRADE_ACTION_CLOSE);
}

/* Of a refused handshake, the status and the headers are passed on. */
static enum MHD_Result
serve_websocket(Visit *visit, struct MHD_Connection *connection)
{
    const Tunnel *tunnel = visit->tunnel = tunnel_open(visit->request, &visit->proxy->stopping);
    struct MHD_Response *response;

    traffic_count_websocket(visit->proxy->traffic);
    if (tunnel == NULL)
        return respond_failure(connection, "the application did not answer");
    if (tunnel->status == MHD_HTTP_SWITCHING_PROTOCOLS)
    {
        response = MHD_create_response_for_upgrade(relay, visit);
        MHD_add_response_header(response, MHD_HTTP_HEADER_UPGRADE, "websocket");
    }
    else
        response = MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    return respond(connection, tunnel->status, tunnel->headers, response);
}

/* Is called with the headers, then with each part of a body, then once more. */
static enum MHD_Result
handle(void *proxy G_GNUC_UNUSED, struct MHD_Connection *connection, const char *path G_GNUC_UNUSED,
       const char *method, const char *version G_GNUC_UNUSED, const char *part, size_t *size,
       void **state)
{
    Visit *visit = *state;
    HttpRequest *request = visit->request;

    if (request == NULL)
        return MHD_NO; /* the library is stopping, and would not take the reply */
    if (request->method == NULL)
    {
        request->method = g_strdup(method);
        MHD_get_connection_values(connection, MHD_HEADER_KIND, keep_header, request->headers);
        return MHD_YES;
    }
    if (*size > 0)
    {
        g_string_append_len(request->body, part, (gssize) *size);
        *size = 0;
        return MHD_YES;
    }

    /* An offer of any other protocol, such as HTTP/2, is declined by leaving it out. */
    const char *upgrade = headers_find(request->headers, "Upgrade");

    return upgrade != NULL && g_ascii_strcasecmp(upgrade, "websocket") == 0
               ? serve_websocket(visit, connection)
               : serve_request(visit, connection);
}

static void
proxy_free(Proxy *proxy)
{
    g_ptr_array_unref(proxy->exchanges);
    g_mutex_clear(&proxy->lock);
    g_free(proxy);
}

Proxy *
proxy_start(const char *upstream, guint16 port, double patience, Traffic *traffic, GError **error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    Proxy *proxy = g_new(Proxy, 1);

    *proxy = (Proxy){.upstream = upstream,
                     .patience = patience,
                     .traffic = traffic,
                     .exchanges = g_ptr_array_new()};
    g_mutex_init(&proxy->lock);
    proxy->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_AUTO |
            MHD_ALLOW_UPGRADE | MHD_USE_SUPPRESS_DATE_NO_CLOCK,
        port, NULL, NULL, handle, proxy, MHD_OPTION_SOCK_ADDR, &address,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t) HEADER_MEMORY, MHD_OPTION_URI_LOG_CALLBACK,
        begin_visit, proxy, MHD_OPTION_NOTIFY_COMPLETED, end_visit, proxy, MHD_OPTION_END);
    if (proxy->daemon != NULL)
        return proxy;
    status_fail(error, STATUS_BAD_INPUT, "could not listen on port %u: %s; --port names another",
                port, g_strerror(errno));
    proxy_free(proxy);
    return NULL;
}

char *
proxy_address(const Proxy *proxy)
{
    return g_strdup_printf("http://127.0.0.1:%u",
                           MHD_get_daemon_info(proxy->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
}

void
proxy_stop(Proxy *proxy)
{
    g_atomic_int_set(&proxy->stopping, TRUE);
    g_mutex_lock(&proxy->lock);
    for (guint i = 0; i < proxy->exchanges->len; i++)
        exchange_cancel(proxy->exchanges->pdata[i]);
    g_mutex_unlock(&proxy->lock);
    MHD_stop_daemon(proxy->daemon);
    proxy_free(proxy);
}

/*
 * Each exchange has a thread and a connection of its own.  Two calls of one request therefore
 * reach the application as two clients would, and a stream goes on while others are raced.
 *
 * An exchange's lock guards what its thread learns of the reply.  The status and the headers
 * do not change once has_head is set.
 */
#include "race/http.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <zlib.h>

#include "status.h"

/* A reply that is longer than this, or whose body takes longer, is a stream. */
#define MAX_REPLY (16 << 20)
#define MAX_BODY_TIME (3 * G_TIME_SPAN_SECOND)

#define POLL_MILLISECONDS 100
#define BAD_GATEWAY 502

struct Exchange
{
    gboolean real;
    CURL *handle;
    CURLM *transfers; /* of that one handle, so that another thread can end the wait */
    struct curl_slist *sent_headers;
    GThread *thread;
    int settled;     /* an eventfd, readable once the reply has ended or is a stream */
    gint64 deadline; /* for that */

    GMutex lock;
    GCond changed;
    guint status;
    GPtrArray *headers;
    GString *body;
    gsize taken; /* of the body */
    gboolean has_head;
    gboolean is_stream;
    gboolean ended;
    gboolean cancelled;
    const char *failure;
};

/* libcurl takes "localhost" to be loopback without asking a resolver. */
static gboolean
is_loopback(const char *host)
{
    struct in_addr address;

    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "::1") ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

char *
http_upstream(const char *url, gboolean allow_remote, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    const char *host = uri != NULL ? g_uri_get_host(uri) : NULL;

    if (host == NULL || *host == '\0' || !g_str_equal(g_uri_get_scheme(uri), "http") ||
        strlen(g_uri_get_path(uri)) > 1 || g_uri_get_query(uri) != NULL ||
        g_uri_get_userinfo(uri) != NULL)
        status_fail(error, STATUS_BAD_INPUT,
                    "--proxy takes the application's address as http://HOST:PORT, not \"%s\"", url);
    else if (!allow_remote && !is_loopback(host))
        status_fail(error, STATUS_BAD_INPUT,
                    "%s is not a loopback address, and each request would be sent to it many "
                    "times; if that is harmless there, add --allow-remote",
                    host);
    else if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        status_fail(error, STATUS_NO_VERDICT, "could not start libcurl");
    else
        return g_uri_join(G_URI_FLAGS_NONE, "http", NULL, host, g_uri_get_port(uri), "", NULL,
                          NULL);
    return NULL;
}

CURL *
http_handle(const char *upstream)
{
    CURL *handle = curl_easy_init();

    curl_easy_setopt(handle, CURLOPT_URL, upstream);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
    return handle;
}

const char *
headers_find(const GPtrArray *headers, const char *name)
{
    for (guint i = 0; i < headers->len; i += 2)
        if (g_ascii_strcasecmp(headers->pdata[i], name) == 0)
            return headers->pdata[i + 1];
    return NULL;
}

void
headers_add_line(GPtrArray *headers, const char *line, gsize length)
{
    const char *colon = memchr(line, ':', length);

    if (colon == NULL)
        return;
    g_ptr_array_add(headers, g_strndup(line, colon - line));
    g_ptr_array_add(headers, g_strstrip(g_strndup(colon + 1, line + length - colon - 1)));
}

gboolean
header_is_hop_by_hop(const char *name)
{
    static const char *const names[] = {"connection", "keep-alive",     "proxy-connection",  "te",
                                        "upgrade",    "http2-settings", "transfer-encoding", NULL};
    g_autofree char *lower = g_ascii_strdown(name, -1);

    return g_strv_contains(names, lower);
}

/* The lock is held. */
static void
become_stream(Exchange *exchange)
{
    if (exchange->real && !exchange->is_stream)
    {
        exchange->is_stream = TRUE;
        eventfd_write(exchange->settled, 1);
    }
}

/* Interim replies, such as 100 Continue, and trailers are dropped. */
static size_t
take_header(char *line, size_t size G_GNUC_UNUSED, size_t length, void *data)
{
    Exchange *exchange = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);
    long status = 0;

    curl_easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &status);
    if (exchange->has_head || status < 200)
        return length;
    if (*line != '\r' && *line != '\n')
    {
        if (strncmp(line, "HTTP/", MIN(length, strlen("HTTP/"))) != 0)
            headers_add_line(exchange->headers, line, length);
        return length;
    }

    const char *type = headers_find(exchange->headers, "Content-Type");

    exchange->status = (guint) status;
    exchange->has_head = TRUE;
    exchange->deadline = g_get_monotonic_time() + MAX_BODY_TIME;
    if (type != NULL && g_str_has_prefix(type, "text/event-stream"))
        become_stream(exchange);
    g_cond_broadcast(&exchange->changed);
    return length;
}

static size_t
take_body(char *bytes, size_t size G_GNUC_UNUSED, size_t length, void *data)
{
    Exchange *exchange = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);

    if (exchange->body->len > MAX_REPLY && !exchange->real)
        return 0;
    while (exchange->body->len > MAX_REPLY && !exchange->cancelled)
    {
        become_stream(exchange);
        g_cond_wait(&exchange->changed, &exchange->lock);
    }
    g_string_append_len(exchange->body, bytes, (gssize) length);
    g_cond_broadcast(&exchange->changed);
    return length;
}

static gboolean
goes_on(Exchange *exchange)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);

    if (g_get_monotonic_time() > exchange->deadline)
        become_stream(exchange);
    return !exchange->cancelled;
}

static gpointer
transfer(gpointer data)
{
    Exchange *exchange = data;
    int running = 0;

    while (curl_multi_perform(exchange->transfers, &running) == CURLM_OK && running > 0 &&
           goes_on(exchange))
        curl_multi_poll(exchange->transfers, NULL, 0, POLL_MILLISECONDS, NULL);

    const CURLMsg *end = curl_multi_info_read(exchange->transfers, &running);
    CURLcode code = end != NULL ? end->data.result : CURLE_ABORTED_BY_CALLBACK;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);

    if (code == CURLE_OK && !exchange->has_head)
        code = CURLE_GOT_NOTHING;
    exchange->failure = code != CURLE_OK ? curl_easy_strerror(code) : NULL;
    exchange->ended = TRUE;
    eventfd_write(exchange->settled, 1);
    g_cond_broadcast(&exchange->changed);
    return NULL;
}

/* libcurl adds no header that is given as "Name:", and sends "Name;" with an empty value. */
static struct curl_slist *
list_headers(const HttpRequest *request, gboolean real)
{
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");

    if (headers_find(request->headers, "Accept") == NULL)
        list = curl_slist_append(list, "Accept:");
    if (headers_find(request->headers, "Content-Type") == NULL)
        list = curl_slist_append(list, "Content-Type:");
    if (headers_find(request->headers, "Transfer-Encoding") != NULL)
        list = curl_slist_append(list, "Transfer-Encoding: chunked");
    for (guint i = 0; i < request->headers->len; i += 2)
    {
        const char *name = request->headers->pdata[i];
        const char *value = request->headers->pdata[i + 1];
        g_autofree char *line = g_strconcat(name, *value != '\0' ? ": " : ";", value, NULL);

        /* A copy's reply is compared, so it is asked for in plain text. */
        if (!header_is_hop_by_hop(name) && g_ascii_strcasecmp(name, "Expect") != 0 &&
            g_ascii_strcasecmp(name, "Content-Length") != 0 &&
            (real || g_ascii_strcasecmp(name, "Accept-Encoding") != 0))
            list = curl_slist_append(list, line);
    }
    return list;
}

static Exchange *
exchange_new(const HttpRequest *request, gboolean real)
{
    Exchange *exchange = g_new0(Exchange, 1);
    CURL *handle = exchange->handle = http_handle(request->upstream);

    exchange->real = real;
    exchange->transfers = curl_multi_init();
    exchange->sent_headers = list_headers(request, real);
    exchange->settled = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    exchange->headers = g_ptr_array_new_with_free_func(g_free);
    exchange->body = g_string_new(NULL);
    g_mutex_init(&exchange->lock);
    g_cond_init(&exchange->changed);
    if (headers_find(request->headers, "Content-Length") != NULL ||
        headers_find(request->headers, "Transfer-Encoding") != NULL)
    {
        /* A copy, since a stream may outlive its request's body. */
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) request->body->len);
        curl_easy_setopt(handle, CURLOPT_COPYPOSTFIELDS, request->body->str);
    }
    if (g_str_equal(request->method, "HEAD"))
        curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_REQUEST_TARGET, request->target);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, exchange->sent_headers);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl_multi_add_handle(exchange->transfers, handle);
    return exchange;
}

Exchange *
exchange_expect(HttpRequest *request)
{
    return request->real = exchange_new(request, TRUE);
}

void
exchange_cancel(Exchange *exchange)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);

    exchange->cancelled = TRUE;
    g_cond_broadcast(&exchange->changed);
    curl_multi_wakeup(exchange->transfers);
}

void
exchange_free(Exchange *exchange)
{
    exchange_cancel(exchange);
    if (exchange->thread != NULL)
        g_thread_join(exchange->thread);
    curl_multi_remove_handle(exchange->transfers, exchange->handle);
    curl_easy_cleanup(exchange->handle);
    curl_multi_cleanup(exchange->transfers);
    curl_slist_free_all(exchange->sent_headers);
    close(exchange->settled);
    g_ptr_array_unref(exchange->headers);
    g_string_free(exchange->body, TRUE);
    g_mutex_clear(&exchange->lock);
    g_cond_clear(&exchange->changed);
    g_free(exchange);
}

gboolean
exchange_is_stream(Exchange *exchange)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);

    return exchange->is_stream;
}

const char *
exchange_failure(Exchange *exchange)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);

    return exchange->failure;
}

const GPtrArray *
exchange_await_head(Exchange *exchange, guint *status)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);

    while (!exchange->has_head && !exchange->ended && !exchange->cancelled)
        g_cond_wait(&exchange->changed, &exchange->lock);
    *status = exchange->status;
    return exchange->has_head ? exchange->headers : NULL;
}

gssize
exchange_read(Exchange *exchange, char *buffer, gsize size)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);
    GString *body = exchange->body;

    if (body->len == 0 && !exchange->ended)
        g_cond_wait_until(&exchange->changed, &exchange->lock,
                          g_get_monotonic_time() + G_TIME_SPAN_SECOND);
    if (body->len == 0 && exchange->ended)
        return exchange->failure != NULL ? EXCHANGE_BROKEN : EXCHANGE_ENDED;
    size = MIN(size, body->len - exchange->taken);
    memcpy(buffer, body->str + exchange->taken, size);
    exchange->taken += size;
    if (exchange->taken == body->len)
    {
        g_string_truncate(body, exchange->taken = 0);
        g_cond_broadcast(&exchange->changed);
    }
    return (gssize) size;
}

/* A body in a coding that zlib does not know is returned as it is. */
GString *
exchange_decoded_body(Exchange *exchange)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exchange->lock);
    const GString *body = exchange->body;
    z_stream stream = {.next_in = (Bytef *) body->str, .avail_in = (uInt) body->len};
    GString *text = g_string_new(NULL);
    int state = Z_DATA_ERROR;

    /* 32 more bits of window ask zlib to take either format's header. */
    if (headers_find(exchange->headers, "Content-Encoding") != NULL)
        state = inflateInit2(&stream, MAX_WBITS + 32);
    while (state == Z_OK && text->len <= MAX_REPLY)
    {
        char buffer[16384];

        stream.next_out = (Bytef *) buffer;
        stream.avail_out = sizeof(buffer);
        state = inflate(&stream, Z_NO_FLUSH);
        g_string_append_len(text, buffer, (gssize) (sizeof(buffer) - stream.avail_out));
    }
    inflateEnd(&stream);
    return text->len > 0 ? text : g_string_append_len(text, body->str, (gssize) body->len);
}

static void
end_call(gpointer call)
{
    if (!((Exchange *) call)->real)
        exchange_free(call);
}

static gpointer
start_call(Request *base, GError **error)
{
    HttpRequest *request = (HttpRequest *) base;
    Exchange *exchange =
        request->real != NULL ? g_steal_pointer(&request->real) : exchange_new(request, FALSE);

    exchange->deadline = g_get_monotonic_time() + (gint64) (request->patience * G_USEC_PER_SEC);
    if (exchange->settled >= 0)
        exchange->thread = g_thread_try_new("exchange", transfer, exchange, NULL);
    if (exchange->thread != NULL)
        return exchange;
    status_fail(error, STATUS_NO_VERDICT, "could not send a request: %s", g_strerror(errno));
    end_call(exchange);
    return NULL;
}

static int
call_descriptor(gpointer call)
{
    return ((Exchange *) call)->settled;
}

/* What a redirect says is where it leads.  A connection that broke counts as a server's error. */
static gboolean
receive_reply(gpointer call, Response **response, GError **error G_GNUC_UNUSED)
{
    Exchange *exchange = call;
    eventfd_t count;

    if (eventfd_read(exchange->settled, &count) != 0)
        return TRUE;
    if (exchange_is_stream(exchange))
    {
        *response = response_new(0, FALSE, "", 0);
        return TRUE;
    }

    int status = exchange->failure != NULL ? BAD_GATEWAY : (int) exchange->status;
    const char *location = headers_find(exchange->headers, "Location");
    g_autoptr(GString) text = exchange->failure != NULL ? g_string_new(exchange->failure)
                              : location != NULL && status / 100 == 3
                                  ? g_string_append(g_string_new("Location: "), location)
                                  : exchange_decoded_body(exchange);

    *response = response_new(status, status >= 500, text->str, text->len);
    return TRUE;
}

HttpRequest *
http_request_new(const char *upstream, const char *target, double patience)
{
    static const RequestOps ops = {start_call, call_descriptor, receive_reply, end_call};
    HttpRequest request = {.base.ops = &ops,
                           .upstream = upstream,
                           .patience = patience,
                           .target = g_strdup(target),
                           .headers = g_ptr_array_new_with_free_func(g_free),
                           .body = g_string_new(NULL)};

    return g_memdup2(&request, sizeof(request));
}

void
http_request_free(HttpRequest *request)
{
    g_free(request->method);
    g_free(request->target);
    g_ptr_array_unref(request->headers);
    g_string_free(request->body, TRUE);
    g_free(request->base.name);
    g_free(request);
}

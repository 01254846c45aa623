/*
 * http.h
 *    An HTTP request that a test sent, which can be sent to the application again and again.
 */
#ifndef ISOLATE_RACE_HTTP_H
#define ISOLATE_RACE_HTTP_H

#include <curl/curl.h>

#include "race/request.h"

/*
 * A new "http://HOST:PORT" for what the user gave.  Unless remote ones are allowed, a host that
 * is not plainly loopback is refused, and its name is not looked up.
 */
extern char *http_upstream(const char *url, gboolean allow_remote, GError **error);

/* A new handle that connects to the upstream itself, whatever the environment says of proxies. */
extern CURL *http_handle(const char *upstream);

/* Headers are an array of names and values in turn, in the order in which they came. */
extern const char *headers_find(const GPtrArray *headers, const char *name);
extern void headers_add_line(GPtrArray *headers, const char *line, gsize length);

/* Whether the header is about one connection, so that a proxy does not pass it on. */
extern gboolean header_is_hop_by_hop(const char *name);

/* One sending of a request, and its reply as far as that has come. */
typedef struct Exchange Exchange;

typedef struct HttpRequest
{
    Request base;
    const char *upstream;
    double patience; /* seconds without a reply, after which it counts as a stream */
    char *method;
    char *target; /* the path and the query, as they were written */
    GPtrArray *headers;
    GString *body;
    Exchange *real; /* if not NULL, the next call is this one, and is the test's own */
} HttpRequest;

/* The caller gives it its method, name, headers and body. */
extern HttpRequest *http_request_new(const char *upstream, const char *target, double patience);
extern void http_request_free(HttpRequest *request);

/*
 * Makes the request's next call the real one, whose reply is kept as it came.  The call ends
 * when the reply is whole or has turned out to be a stream; the exchange lasts until it is freed.
 */
extern Exchange *exchange_expect(HttpRequest *request);
extern void exchange_free(Exchange *exchange);

/* Ends the transfer, and with it each wait below.  Any thread may call it. */
extern void exchange_cancel(Exchange *exchange);

/* Once the call has ended: whether the reply goes on, and why it broke off, or NULL. */
extern gboolean exchange_is_stream(Exchange *exchange);
extern const char *exchange_failure(Exchange *exchange);

/* Waits for the reply's headers, which stay the exchange's.  NULL if none came. */
extern const GPtrArray *exchange_await_head(Exchange *exchange, guint *status);

/* Waits up to a second for more of the body.  Returns how many bytes it took, or one of these. */
#define EXCHANGE_ENDED (-1)
#define EXCHANGE_BROKEN (-2)
extern gssize exchange_read(Exchange *exchange, char *buffer, gsize size);

/* A new copy of the body, before any has been read, without its gzip or deflate coding. */
extern GString *exchange_decoded_body(Exchange *exchange);

#endif

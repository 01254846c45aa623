/*
 * proxy.h
 *    An HTTP server on loopback, which hands each request to the traffic and returns its reply.
 */
#ifndef ISOLATE_RACE_PROXY_H
#define ISOLATE_RACE_PROXY_H

#include "race/traffic.h"

typedef struct Proxy Proxy;

/* Port 0 is any free one.  The upstream, from http_upstream(), and the traffic are borrowed. */
extern Proxy *proxy_start(const char *upstream, guint16 port, double patience, Traffic *traffic,
                          GError **error);

/* A new string: "http://127.0.0.1:PORT". */
extern char *proxy_address(const Proxy *proxy);

/* Closes every connection, and frees the proxy.  The traffic must have been ended. */
extern void proxy_stop(Proxy *proxy);

#endif

/*
 * tunnel.h
 *    A WebSocket's connection to the application, whose bytes are passed on unread.
 */
#ifndef ISOLATE_RACE_TUNNEL_H
#define ISOLATE_RACE_TUNNEL_H

#include "race/http.h"

typedef struct Tunnel
{
    CURL *handle;
    curl_socket_t socket;
    guint status; /* of the application's answer to the handshake */
    GPtrArray *headers;
} Tunnel;

/* Sends the handshake.  NULL if no answer came, or the flag, which is read atomically, was set. */
extern Tunnel *tunnel_open(const HttpRequest *request, const gint *stop);

/* Copies both ways, the client's early bytes first, until either side closes or the flag is set. */
extern void tunnel_relay(const Tunnel *tunnel, int client, const char *early, gsize length,
                         const gint *stop);

extern void tunnel_free(Tunnel *tunnel);

#endif

#include "race/tunnel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define POLL_MILLISECONDS 100
#define MAX_HEAD 65536

static gboolean
await(struct pollfd *sockets, nfds_t count, const gint *stop)
{
    while (!g_atomic_int_get(stop))
        if (poll(sockets, count, POLL_MILLISECONDS) > 0)
            return TRUE;
    return FALSE;
}

static gboolean
send_all(int socket, const char *bytes, gsize length, const gint *stop)
{
    while (length > 0 && await(&(struct pollfd){.fd = socket, .events = POLLOUT}, 1, stop))
    {
        ssize_t count = send(socket, bytes, length, MSG_NOSIGNAL | MSG_DONTWAIT);

        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return FALSE;
        bytes += MAX(count, 0);
        length -= MAX(count, 0);
    }
    return length == 0;
}

/* A byte at a time, so that a frame that follows at once stays in the socket. */
static gboolean
read_head(Tunnel *tunnel, const gint *stop)
{
    g_autoptr(GString) line = g_string_new(NULL);
    char byte;

    for (guint i = 0;
         i < MAX_HEAD && await(&(struct pollfd){.fd = tunnel->socket, .events = POLLIN}, 1, stop) &&
         recv(tunnel->socket, &byte, 1, 0) == 1;
         i++)
    {
        if (byte != '\n')
        {
            g_string_append_c(line, byte);
            continue;
        }
        if (line->len <= strlen("\r"))
            return tunnel->status >= 100;
        if (tunnel->status == 0)
            tunnel->status = (guint) strtoul(line->str + strcspn(line->str, " "), NULL, 10);
        else
            headers_add_line(tunnel->headers, line->str, line->len);
        g_string_truncate(line, 0);
    }
    return FALSE;
}

Tunnel *
tunnel_open(const HttpRequest *request, const gint *stop)
{
    Tunnel *tunnel = g_new0(Tunnel, 1);
    g_autoptr(GString) head = g_string_new(NULL);

    g_string_printf(head, "%s %s HTTP/1.1\r\n", request->method, request->target);
    for (guint i = 0; i < request->headers->len; i += 2)
        g_string_append_printf(head, "%s: %s\r\n", (char *) request->headers->pdata[i],
                               (char *) request->headers->pdata[i + 1]);
    g_string_append(head, "\r\n");
    tunnel->headers = g_ptr_array_new_with_free_func(g_free);
    tunnel->handle = http_handle(request->upstream);
    curl_easy_setopt(tunnel->handle, CURLOPT_CONNECT_ONLY, 1L);
    if (curl_easy_perform(tunnel->handle) == CURLE_OK &&
        curl_easy_getinfo(tunnel->handle, CURLINFO_ACTIVESOCKET, &tunnel->socket) == CURLE_OK &&
        send_all(tunnel->socket, head->str, head->len, stop) && read_head(tunnel, stop))
        return tunnel;
    tunnel_free(tunnel);
    return NULL;
}

void
tunnel_relay(const Tunnel *tunnel, int client, const char *early, gsize length, const gint *stop)
{
    struct pollfd sockets[] = {{.fd = client, .events = POLLIN},
                               {.fd = tunnel->socket, .events = POLLIN}};
    gboolean open = send_all(tunnel->socket, early, length, stop);

    while (open && await(sockets, G_N_ELEMENTS(sockets), stop))
        for (guint from = 0; open && from < G_N_ELEMENTS(sockets); from++)
        {
            char buffer[16384];
            ssize_t count = recv(sockets[from].fd, buffer, sizeof(buffer), MSG_DONTWAIT);

            open = count > 0 ? send_all(sockets[1 - from].fd, buffer, count, stop)
                             : count < 0 && (errno == EAGAIN || errno == EINTR);
        }
}

void
tunnel_free(Tunnel *tunnel)
{
    curl_easy_cleanup(tunnel->handle);
    g_ptr_array_unref(tunnel->headers);
    g_free(tunnel);
}

/*
 * web.h
 *    The workbench's HTTP server, on the loopback address alone: the page, the
 *    operations of ops/api.h and of the assistant at /api/NAME, news of changes at /events,
 *    and MCP at /mcp.
 */
#ifndef ISOLATE_WEB_WEB_H
#define ISOLATE_WEB_WEB_H

#include "ops/workspace.h"

#define WEB_DEFAULT_PORT 7654
#define WEB_MAX_REQUEST_BYTES (2 << 20)

typedef struct Web Web;

/* Serves from threads of its own.  Port 0 is any that is free. */
extern Web *web_start(Workspace *workspace, guint16 port, GError **error);

/* A new string: the address to open, with the token. */
extern char *web_address(const Web *web);

/* Waits for the requests under way, and frees the server. */
extern void web_stop(Web *web);

#endif

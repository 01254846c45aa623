/*
 * mcp_route.h
 *    MCP's Streamable HTTP transport.  The request has been admitted, and read to its end.
 */
#ifndef ISOLATE_WEB_MCP_ROUTE_H
#define ISOLATE_WEB_MCP_ROUTE_H

#include <microhttpd.h>

#include "mcp/mcp.h"

#define MCP_ROUTE "/mcp"

/* The calls must outlive the connection. */
extern enum MHD_Result mcp_route_serve(Calls *calls, struct MHD_Connection *connection,
                                       const GString *body);

#endif

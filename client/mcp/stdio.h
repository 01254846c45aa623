/*
 * stdio.h
 *    MCP on standard input and output, a message to a line.
 */
#ifndef ISOLATE_MCP_STDIO_H
#define ISOLATE_MCP_STDIO_H

#include "ops/api.h"

/* Serves until the input ends or a signal comes.  All that is still at work is then interrupted. */
extern gboolean mcp_serve_stdio(Workspace *workspace, double idle_seconds, GError **error);

#endif

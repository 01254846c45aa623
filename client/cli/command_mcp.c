/*
 * command_mcp.c
 *    isolate mcp.
 */
#include "cli/cli.h"

#include "mcp/stdio.h"

gboolean
command_mcp(Invocation *invocation, GError **error)
{
    Workspace *workspace = open_workspace(invocation, error);

    if (workspace == NULL)
        return FALSE;

    gboolean ok = mcp_serve_stdio(workspace, invocation->serve.idle_seconds, error);

    api_close(workspace);
    return ok;
}

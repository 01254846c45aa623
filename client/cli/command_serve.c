/*
 * command_serve.c
 *    isolate serve and isolate mcp.
 */
#include "cli/cli.h"

#include <signal.h>

#include "report/html.h"
#include "mcp/stdio.h"
#include "web/web.h"

#define IDLE_SECONDS 600
#define TIDY_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

void
workspace_add_options(GArray *options, Invocation *invocation)
{
    ServeOptions *serve = &invocation->serve;
    const GOptionEntry entries[] = {
        {"store", 0, 0, G_OPTION_ARG_FILENAME, &serve->store_path,
         "Keep drafts, revisions and history in this file", "FILE"},
        {"idle", 0, 0, G_OPTION_ARG_DOUBLE, &serve->idle_seconds,
         "Close a run that is idle for this long (" G_STRINGIFY(IDLE_SECONDS) ")", "SECONDS"},
        {0}};

    *serve = (ServeOptions){WEB_DEFAULT_PORT, IDLE_SECONDS, NULL};
    options_add(options, entries);
}

void
serve_add_options(GArray *options, Invocation *invocation)
{
    const GOptionEntry entries[] = {
        {"port", 0, 0, G_OPTION_ARG_INT, &invocation->serve.port,
         "Listen on this port, or with 0 on any (" G_STRINGIFY(WEB_DEFAULT_PORT) ")", "N"},
        {0}};

    options_add(options, entries);
    workspace_add_options(options, invocation);
}

static gboolean
with_workspace(const Invocation *invocation,
               gboolean (*serve)(Workspace *, const ServeOptions *, GError **), GError **error)
{
    const ServeOptions *options = &invocation->serve;

    if (!(options->idle_seconds > 0 && options->idle_seconds <= G_MAXINT))
        return status_fail(error, STATUS_BAD_INPUT, "--idle must be a number of seconds above 0");
    interrupt_catch();
    (void) signal(SIGPIPE, SIG_IGN); /* a tab that closes is no reason to stop */

    Workspace *workspace = workspace_open(&invocation->options, options->store_path, error);
    gboolean ok = workspace != NULL && serve(workspace, options, error);

    g_clear_pointer(&workspace, api_close);
    return ok;
}

static gboolean
serve_web(Workspace *workspace, const ServeOptions *options, GError **error)
{
    Web *web = web_start(workspace, (guint16) options->port, error);

    if (web == NULL)
        return FALSE;

    g_autofree char *address = web_address(web);

    (void) fputs("The workbench is at this address until you press Ctrl-C:\n", stderr);
    puts(address);
    (void) fflush(stdout);
    while (interrupt_check(NULL))
    {
        g_usleep(TIDY_INTERVAL);
        api_tidy(workspace, options->idle_seconds);
    }
    web_stop(web);
    return TRUE;
}

gboolean
command_serve(Invocation *invocation, GError **error)
{
    const ServeOptions *options = &invocation->serve;

    if (options->port < 0 || options->port > G_MAXUINT16)
        return status_fail(error, STATUS_BAD_INPUT, "--port must be from 0 to %d", G_MAXUINT16);
    return html_check(error) && with_workspace(invocation, serve_web, error);
}

static gboolean
serve_stdio(Workspace *workspace, const ServeOptions *options, GError **error)
{
    return mcp_serve_stdio(workspace, options->idle_seconds, error);
}

gboolean
command_mcp(Invocation *invocation, GError **error)
{
    return with_workspace(invocation, serve_stdio, error);
}

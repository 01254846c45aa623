#include "ops/race_proxy.h"

#include "engine/interrupt.h"
#include "race/proxy.h"
#include "record/watch.h"

#define POLL_MICROSECONDS 20000

gboolean
ops_race_proxy(const ProxyOptions *options, const Finder *finder, GError **error)
{
    g_autoptr(Traffic) traffic = traffic_new(finder);
    Proxy *proxy = proxy_start(options->upstream, options->port, options->patience, traffic, error);

    if (proxy == NULL)
        return FALSE;

    gboolean has_command = options->command[0] != NULL;
    g_autofree char *address = proxy_address(proxy);
    g_autofree char *line = g_strdup_printf("listening on %s for %s%s", address, options->upstream,
                                            has_command ? "" : "; press Ctrl-C to stop");
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "ISOLATE_URL", address, TRUE);
    g_autofree char *failure = NULL;
    gboolean typed;

    options->tell(line);
    while (!has_command && interrupt_take(&typed) == 0)
        g_usleep(POLL_MICROSECONDS);

    gboolean ran = !has_command ||
                   watch_command(options->command, environment, options->quiet, &failure, error);

    traffic_end(traffic, !has_command || failure != NULL);
    proxy_stop(proxy);
    finder->result->command_failure = g_steal_pointer(&failure);
    findings_sort(finder->result);
    return ran;
}

/*
 * race_proxy.h
 *    Races the requests of a serial test run.
 */
#ifndef ISOLATE_OPS_RACE_PROXY_H
#define ISOLATE_OPS_RACE_PROXY_H

#include "race/traffic.h"

typedef struct ProxyOptions
{
    const char *upstream;       /* from http_upstream() */
    guint16 port;               /* 0 for any free one */
    double patience;            /* seconds without a reply, after which a request is not raced */
    const char *const *command; /* if it is empty, the proxy serves until an interrupt */
    gboolean quiet;             /* the command's output goes to standard error */
    void (*tell)(const char *line);
} ProxyOptions;

/* Sets ISOLATE_URL for the command.  If that fails, the result says so. */
extern gboolean ops_race_proxy(const ProxyOptions *options, const Finder *finder, GError **error);

#endif

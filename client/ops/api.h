/*
 * api.h
 *    The operations, JSON in and JSON out, for the workbench and the tools.
 *    docs/workbench.md lists them.  Any thread may call.
 */
#ifndef ISOLATE_OPS_API_H
#define ISOLATE_OPS_API_H

#include "ops/operation.h"

/* No call may be under way.  Leaves no server behind. */
extern void api_close(Workspace *workspace);

/* Closes what has been idle for that many seconds.  Whoever serves calls it now and then. */
extern void api_tidy(Workspace *workspace, double idle_seconds);

extern const ApiOperation *api_find(const char *name);

/* Checks the arguments, in which null means absent, and returns a new object. */
extern json_t *api_call(Workspace *workspace, const ApiOperation *operation, json_t *arguments,
                        GError **error);

#endif

/*
 * api.h
 *    The operations as one table, JSON in and JSON out, for the front doors that
 *    speak JSON.  docs/workbench.md lists them.  Any thread may call.
 */
#ifndef ISOLATE_OPS_API_H
#define ISOLATE_OPS_API_H

#include "compare/diff.h"
#include "ops/workspace.h"

typedef struct ApiArgument
{
    const char *name;
    json_type type; /* JSON_STRING, JSON_INTEGER or JSON_ARRAY */
    gboolean required;
    const char *description;
} ApiArgument;

/* Is lent arguments that fit the operation's list, and returns a new object or fails. */
typedef json_t *(*ApiHandler)(Workspace *workspace, json_t *arguments, GError **error);

typedef struct ApiOperation
{
    const char *name;
    const char *summary;
    const ApiArgument *arguments; /* ends with a NULL name */
    gboolean uses_server;
    ApiHandler handler;
} ApiOperation;

extern const ApiOperation *api_find(const char *name);

/* As JSON Schema calls it. */
extern const char *api_type_name(json_type type);

/* A new object of the arguments that are not null.  The name is for the error, if they do not fit.
 */
extern json_t *api_check_arguments(const char *name, const ApiArgument *wanted, json_t *arguments,
                                   GError **error);

/* Checks the arguments, in which null means absent, and returns a new object. */
extern json_t *api_call(Workspace *workspace, const ApiOperation *operation, json_t *arguments,
                        GError **error);

#endif

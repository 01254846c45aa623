/*
 * operation.h
 *    What an operation of api.h is, and its arguments.  Each module that has
 *    operations lists them in a table of its own, which ends with a NULL name.
 */
#ifndef ISOLATE_OPS_OPERATION_H
#define ISOLATE_OPS_OPERATION_H

#include "containers.h"
#include "ops/workspace.h"

typedef struct ApiArgument
{
    const char *name;
    json_type type; /* JSON_STRING, JSON_INTEGER, JSON_REAL, JSON_ARRAY, or JSON_TRUE: a boolean */
    gboolean required;
    const char *description;
} ApiArgument;

/* Is lent arguments that fit the operation's list, and returns a new object or fails. */
#define API_HANDLER(name) json_t *name(Workspace *workspace, json_t *arguments, GError **error)

typedef struct ApiOperation
{
    const char *name;
    const char *summary;
    const ApiArgument *arguments; /* ends with a NULL name */
    gboolean uses_server;
    API_HANDLER((*handler));
} ApiOperation;

/* clang-format off */
#define ARGUMENTS(...) (const ApiArgument[]) {__VA_ARGS__, {0}}
#define NO_ARGUMENTS (const ApiArgument[]) {{0}}
/* clang-format on */

/* NULL if the table has none of that name. */
extern const ApiOperation *api_find_in(const ApiOperation *table, const char *name);

/* As JSON Schema calls it. */
extern const char *api_type_name(json_type type);

/* A new object of those that are not null.  The name is for the error, if they do not fit. */
extern json_t *api_check_arguments(const char *name, const ApiArgument *wanted, json_t *arguments,
                                   GError **error);

#endif

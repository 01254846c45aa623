/*
 * tools.h
 *    The tools, as one table.  Each calls operations of ops/api.h and cuts their
 *    results down to what an agent needs; none can do what the page cannot.
 */
#ifndef ISOLATE_TOOLS_TOOLS_H
#define ISOLATE_TOOLS_TOOLS_H

#include "ops/api.h"

/* The start of the address of a page of the manual, which mcp/resources.c serves. */
#define TOOLS_MANUAL "isolate://docs/"

typedef struct Tool Tool;

/* One use of a tool.  It borrows all that it points to. */
typedef struct ToolCall
{
    Workspace *workspace;
    const Tool *tool;
    json_t *arguments;
    void (*report)(const char *progress, gpointer data);
    gpointer data;
} ToolCall;

/* For the model: how the tools go together. */
extern const char tools_instructions[];

/* A new array of their descriptions. */
extern json_t *tools_list(void);

/* NULL if there is none, or if the name is NULL. */
extern const Tool *tools_find(const char *name);

/* Returns a new object or fails.  It ends early if the thread is interrupted. */
extern json_t *tools_perform(const ToolCall *call, GError **error);

#endif

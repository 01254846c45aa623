/*
 * assistant.h
 *    The workbench's assistant: a model behind an OpenAI-compatible endpoint, with the tools of
 *    tools/tools.h.  Its own operations are not among those of ops/api.h, so no tool can reach
 * them.
 */
#ifndef ISOLATE_ASSISTANT_ASSISTANT_H
#define ISOLATE_ASSISTANT_ASSISTANT_H

#include "ops/operation.h"

/* Gives the workspace its assistant, which contacts nothing until it is asked to. */
extern gboolean assistant_open(Workspace *workspace, GError **error);

/* Ends its turns.  The workspace must be winding down, with no call under way. */
extern void assistant_close(Workspace *workspace);

/* For api_call().  NULL if it has none of that name. */
extern const ApiOperation *assistant_find(const char *name);

#endif

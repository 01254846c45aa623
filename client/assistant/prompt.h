/*
 * prompt.h
 *    What the model is sent: its instructions, the tools, and a chat's entries as messages.
 */
#ifndef ISOLATE_ASSISTANT_PROMPT_H
#define ISOLATE_ASSISTANT_PROMPT_H

#include "containers.h"

/* Adds "messages", "tools" and "stream" to the request. */
extern void prompt_complete(json_t *request, const json_t *entries, gboolean builds);

#endif

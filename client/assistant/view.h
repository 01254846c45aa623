/*
 * view.h
 *    A chat as the page shows it, and the page as the model is told of it.
 */
#ifndef ISOLATE_ASSISTANT_VIEW_H
#define ISOLATE_ASSISTANT_VIEW_H

#include "assistant/chat.h"

/* A new Chat of the schema.  It leaves out calls' arguments and results, which may be large. */
extern json_t *view_chat(Chat *chat, GError **error);

/* Gives a user's entry its "about" and "context", from the arguments of chat_say. */
extern gboolean view_add_context(Workspace *workspace, json_t *entry, const json_t *arguments,
                                 GError **error);

#endif

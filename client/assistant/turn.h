/*
 * turn.h
 *    A turn: the model answers, its calls are made, and it is asked again until it calls no more.
 */
#ifndef ISOLATE_ASSISTANT_TURN_H
#define ISOLATE_ASSISTANT_TURN_H

#include "assistant/chat.h"

/* The thread for chat_say().  Takes turns until no message waits. */
extern gpointer turn_answer(gpointer chat);

/* Whether the "text" that this tool is given becomes a draft. */
extern gboolean turn_tool_drafts(const char *name);

/* Runs a draft for the user, as the model's own call would. */
extern void turn_try_draft(Chat *chat, const char *text);

#endif

/*
 * chat.h
 *    A conversation: its entries, the messages that wait their turn, and the drafts of the scenario
 *    that it builds.  It is kept in a file, and outlasts the workbench.  Any thread may call.
 *
 * What the page shows and what the model is sent are both made from the entries.  An entry is
 * replaced and never changed, so a shallow copy of the list needs no lock.  By its "kind", it has:
 *
 * - user: number, text; and perhaps about, context and step, which say what was on their screen
 * - text: text, and answer, which is the place of the first passage of that answer
 * - reasoning: those, and field
 * - call: answer, id, name, arguments, state, outcome; and perhaps result, run, scenario
 * - notice: text, which says why a turn ended early
 */
#ifndef ISOLATE_ASSISTANT_CHAT_H
#define ISOLATE_ASSISTANT_CHAT_H

#include "containers.h"
#include "ops/workspace.h"

/* Notices. */
#define CHAT_STOPPED "you stopped this turn"
#define CHAT_CLOSED "the workbench was shut down during this turn"

typedef struct Chat
{
    /* These do not change. */
    Workspace *workspace;
    const char *name;
    gboolean builds;

    gint stopping; /* atomic: the flag that its turn's thread follows */

    /* For chat.c.  The mutex guards the rest. */
    GMutex mutex;
    json_t *state; /* as in the file */
    GThread *thread;
    char *trouble; /* why the file could not be written */
} Chat;

/* The name must outlive it. */
extern Chat *chat_open(Workspace *workspace, const char *name, gboolean builds, GError **error);

/* Stops its turn, and waits for that. */
extern void chat_close(Chat *chat);

/* Queues a user's entry, which it takes over.  If no thread is answering, starts "answer". */
extern gboolean chat_say(Chat *chat, json_t *entry, GThreadFunc answer, GError **error);
extern gboolean chat_withdraw(Chat *chat, json_int_t number, GError **error);
extern void chat_stop(Chat *chat);
extern gboolean chat_clear(Chat *chat, GError **error);

/* A new object of "busy", "entries", "queue", "drafts" and "trouble". */
extern json_t *chat_copy(Chat *chat);

/* For the thread that answers.  Moves the queue to the entries; FALSE if the thread is to end. */
extern gboolean chat_next_turn(Chat *chat);

/* Takes over the entry, and puts it at that place.  A place past the end adds it. */
extern void chat_put(Chat *chat, gsize place, json_t *entry);
extern void chat_keep(Chat *chat);

/* Ends the turn early.  Calls that have no result will get none. */
extern void chat_give_up(Chat *chat, const char *why);

/* Makes the text the newest draft, if the chat builds. */
extern void chat_add_draft(Chat *chat, const char *text);

/* Gives the drafts of that text the "run" and "outcome" of a call. */
extern void chat_note_trial(Chat *chat, const char *text, const json_t *call);

#endif

/*
 * watch.h
 *    Waits while the application works: for a command to end, or for an interrupt.
 *    Here an interrupt is the user's way to end the recording, and is no failure.
 */
#ifndef ISOLATE_RECORD_WATCH_H
#define ISOLATE_RECORD_WATCH_H

#include "engine/postgres/connection.h"

/*
 * Runs the command on this process's standard streams; if quiet, with its output on
 * standard error.  An interrupt is passed on to it.  Sets *failure to a new phrase,
 * "exited with status 1", unless it succeeds.  Fails if it cannot be started.
 * The environment is NULL for this process's own.
 */
extern gboolean watch_command(const char *const *command, char **environment, gboolean quiet,
                              char **failure, GError **error);

/* Does some work, and takes a few hundredths of a second.  FALSE if it can do no more. */
typedef gboolean (*Chore)(gpointer data);

/* The same, with a chore to do meanwhile.  With no command, it waits for an interrupt. */
extern gboolean watch_with_chore(const char *const *command, gboolean quiet, Chore chore,
                                 gpointer data, char **failure, GError **error);

/* Also returns if the connection is lost, since the recording ends with it. */
extern void watch_until_interrupt(Connection *observer);

#endif

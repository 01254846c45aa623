/*
 * home.h
 *    The directory of a private server of any engine, and the programs that run in it.
 *
 * The server never outlives the client.  If the client is killed, the kernel stops the
 * server, and the next home to be made removes the directory.
 */
#ifndef ISOLATE_ENGINE_HOME_H
#define ISOLATE_ENGINE_HOME_H

#include "engine/directory.h"

/* The data directory's name in the home. */
#define HOME_DATA "data"

typedef struct Home
{
    Directory *directory;
    Account account; /* that the programs run as */
    int stop_signal; /* on which the server exits at once */
    pid_t client;
    int log;
    GPid server; /* 0 if it is not running */
} Home;

/* It stays the client's own until home_fill(). */
extern Home *home_new(int stop_signal, GError **error);

/* Stops the server, and removes the files. */
extern void home_free(Home *home);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Home, home_free)

/*
 * Gives the home to its account, with a copy of the data directory that this program once made
 * by this recipe.  If there is none, it calls make(), and keeps a copy of what that made.
 */
extern gboolean home_fill(Home *home, const char *program, const char *recipe,
                          gboolean (*make)(gpointer data, GError **error), gpointer data,
                          GError **error);

/* The arguments are split as by a shell, but none is involved. */
extern gboolean home_run(Home *home, const char *program, const char *arguments, const char *input,
                         GError **error);

/* Likewise, for the server.  Returns once it is ready. */
extern gboolean home_start(Home *home, const char *program, const char *arguments,
                           gboolean (*is_ready)(gpointer data), gpointer data, GError **error);

#endif

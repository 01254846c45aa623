/*
 * installation.h
 *    A PostgreSQL on this machine, and the build of the extension that fits it.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_INSTALLATION_H
#define ISOLATE_ENGINE_POSTGRES_INSTALLATION_H

#include <glib.h>

typedef struct Installation
{
    char *bindir;
    char *library; /* the path of the extension's shared library */
    char *script;  /* SQL that creates the extension's objects, without CREATE EXTENSION */
} Installation;

/*
 * Asks pg_config; with NULL, the one that the client was built with.  A build
 * staged beside the executable is preferred to an installed one.
 */
extern Installation *installation_find(const char *pg_config, GError **error);
extern void installation_free(Installation *installation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Installation, installation_free)

/* Fails unless this is the version of the extension that fits the client.  The place has it. */
extern gboolean installation_check_version(const char *version, const char *place, GError **error);

#endif

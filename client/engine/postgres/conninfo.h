/*
 * conninfo.h
 *    Builds libpq connection strings.  In one, a later value of a keyword
 *    replaces an earlier one.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_CONNINFO_H
#define ISOLATE_ENGINE_POSTGRES_CONNINFO_H

#include "engine/engine.h"

/* A new connection string from what psql's -d takes: a name, a string or a URI. */
extern GString *conninfo_from_dbname(const char *dbname, GError **error);

extern void conninfo_set(GString *conninfo, const char *keyword, const char *value);

/* For servers_leave_environment(): a new dbname that needs no variable; and their removal. */
extern char *conninfo_spell_out(const char *dbname, GError **error);
extern void conninfo_leave_environment(void);

/* A new string; NULL if the keyword is not set. */
extern char *conninfo_get(const GString *conninfo, const char *keyword);

/* Takes the password out, for a string that goes on a command line.  Returns it, new, or NULL. */
extern char *conninfo_take_password(GString *conninfo);

/* Adds a server setting to those that the string, or else PGOPTIONS, holds. */
extern void conninfo_add_setting(GString *conninfo, const char *name, const char *value);

/* Adds settings that keep the server's defaults, and a scenario's objects, out of the way. */
extern void conninfo_set_for_observer(GString *conninfo);

#endif

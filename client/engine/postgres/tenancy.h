/*
 * tenancy.h
 *    A database and a role of the client's own, on a server that is someone else's.
 *
 * Both bear one random name, which is also the application_name of a connection
 * that lasts as long as they are in use.  A database or role of such a name with
 * no such connection was abandoned, and the next tenancy drops it.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_TENANCY_H
#define ISOLATE_ENGINE_POSTGRES_TENANCY_H

#include "engine/postgres/connection.h"

typedef struct Tenancy
{
    char *name;        /* of the database, and of the role that owns it */
    GString *conninfo; /* for the superuser, to that database */
    GString *login;    /* for the role, to that database */
    char *preloaded;   /* the server's own session_preload_libraries */
    char *older_roles; /* the oids of the roles that were there before, as an array */
    Connection *landlord;
} Tenancy;

/* dbname is what psql's -d takes, and must lead to a superuser. */
extern Tenancy *tenancy_begin(const char *dbname, GError **error);

/* Drops the database and the roles, after an interrupt too, and frees the tenancy. */
extern void tenancy_end(Tenancy *tenancy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tenancy, tenancy_end)

typedef gboolean (*RoleFilter)(gconstpointer data, const char *name);

/* Marks for dropping those roles, made since the tenancy began, that the filter accepts. */
extern void tenancy_adopt_roles(Tenancy *tenancy, RoleFilter filter, gconstpointer data);

#endif

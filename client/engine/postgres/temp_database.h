/*
 * temp_database.h
 *    A database and a role of the client's own, on a server that is someone else's.
 *
 * Both bear one random name, which is also the application_name of a connection
 * that lasts as long as they are in use.  A database or role of such a name with
 * no such connection was abandoned, and the next client drops it.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_TEMP_DATABASE_H
#define ISOLATE_ENGINE_POSTGRES_TEMP_DATABASE_H

#include "engine/engine.h"
#include "engine/postgres/connection.h"

typedef struct TempDatabase
{
    char *name;        /* of the database, and of the role that owns it */
    GString *conninfo; /* for the superuser, to that database */
    GString *login;    /* for the role, to that database */
    char *preloaded;   /* the server's own session_preload_libraries */
    char *older_roles; /* the oids of the roles that were there before, as an array */
    Connection *admin; /* the one that lasts, to the database that the user named */
} TempDatabase;

/* dbname is what psql's -d takes, and must lead to a superuser. */
extern TempDatabase *temp_database_create(const char *dbname, GError **error);

/* Drops the database and the roles, after an interrupt too, and frees it. */
extern void temp_database_drop(TempDatabase *temp);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TempDatabase, temp_database_drop)

/* Marks for dropping those roles, made since the database was, that the filter accepts. */
extern void temp_database_add_roles(TempDatabase *temp, RoleFilter filter, gconstpointer data);

#endif

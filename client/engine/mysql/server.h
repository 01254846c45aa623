/*
 * server.h
 *    A private MySQL or MariaDB: a Unix socket in a 0700 directory, and no TCP.
 */
#ifndef ISOLATE_ENGINE_MYSQL_SERVER_H
#define ISOLATE_ENGINE_MYSQL_SERVER_H

#include "engine/engine.h"
#include "engine/mysql/connection.h"

typedef struct MyServer MyServer;

/* With more of its own arguments, which may be empty.  Fills in its administrator's address. */
extern MyServer *my_server_start(const ServerOptions *options, const char *arguments,
                                 MyAddress *address, GError **error);

/* Kills the server, and removes its files. */
extern void my_server_stop(MyServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MyServer, my_server_stop)

#endif

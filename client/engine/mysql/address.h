/*
 * address.h
 *    The name of the user's MySQL or MariaDB:
 *    mysql://user:password@host:port/?socket=PATH&ssl-ca=FILE, of which any part may be missing.
 */
#ifndef ISOLATE_ENGINE_MYSQL_ADDRESS_H
#define ISOLATE_ENGINE_MYSQL_ADDRESS_H

#include "engine/mysql/connection.h"

/* Fills an empty address, which must be cleared whatever comes of it. */
extern gboolean my_address_parse(const char *url, MyAddress *address, GError **error);
extern void my_address_clear(MyAddress *address);

#endif

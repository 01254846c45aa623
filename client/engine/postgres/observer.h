/*
 * observer.h
 *    The superuser's connection to a scratch database.  It reads catalogs and
 *    the recording, and never a scenario's tables: merely planning a query on
 *    one can call the scenario's functions.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_OBSERVER_H
#define ISOLATE_ENGINE_POSTGRES_OBSERVER_H

#include "engine/postgres/connection.h"

/* Adds settings that keep the server's defaults, and a scenario's objects, out of its way. */
extern void observer_configure(GString *conninfo);

/* Rolls back the database's prepared transactions.  Adds their names to gids, unless NULL. */
extern gboolean observer_roll_back_prepared(Connection *observer, GPtrArray *gids, GError **error);

#endif

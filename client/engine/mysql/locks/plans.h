/*
 * plans.h
 *    The plan of a statement that is about to be sent.  The server keeps no record of the plan
 *    that ran, so this is what EXPLAIN gives on another connection a moment before.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_PLANS_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_PLANS_H

#include "engine/connection.h"

/*
 * New text, or NULL.  The reader is the owner, at READ UNCOMMITTED, and no table may be barred.
 * Unless the tables are free of InnoDB's locks, there is none where EXPLAIN itself could lock.
 */
extern char *plan_explain(Connection *reader, const char *sql, gboolean is_mariadb,
                          gboolean tables_are_free);

#endif

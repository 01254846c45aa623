/*
 * sources.h
 *    The server's tables of locks.  Each of these adds to a census, with the blockers.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_SOURCES_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_SOURCES_H

#include "engine/mysql/locks/census.h"

/* MySQL's InnoDB locks.  Unless all are wanted, only the record locks that are part of a wait. */
extern gboolean data_locks_read(MyScratch *scratch, gboolean all, Census *census, GError **error);

/*
 * The waits that MariaDB's status text left out, or whose blockers it did.  *last_asked is
 * this function's to keep; it may sleep for a tenth of a second.
 */
extern gboolean lock_waits_complete(MyScratch *scratch, Census *census, gint64 *last_asked,
                                    GError **error);

/*
 * After InnoDB's locks.  A request is added only once it has been through its deadlock check.
 * The sessions may be NULL.
 */
extern gboolean metadata_read(MyScratch *scratch, const Sessions *sessions, Census *census,
                              GError **error);

/* For a request that has lasted with no blocker: blames the locks that may have been upgraded. */
extern void metadata_blame_upgrades(const Census *census, ServerLock *request);

#endif

/*
 * preload.h
 *    Puts the library in session_preload_libraries for one database, and takes it out again.
 *
 * Beside each list that it changes, and in the same transaction, it keeps a copy in the
 * setting isolate_record.preload.  Restoring therefore needs neither the process that made
 * the change, nor the extension, nor the library.  Only a superuser can write that setting.
 */
#ifndef ISOLATE_RECORD_PRELOAD_H
#define ISOLATE_RECORD_PRELOAD_H

#include "engine/postgres/connection.h"

extern gboolean preload_add(Connection *observer, GError **error);

/* Sets *restored if there was a copy. */
extern gboolean preload_restore(Connection *observer, gboolean *restored, GError **error);

#endif

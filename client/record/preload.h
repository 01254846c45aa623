/*
 * preload.h
 *    Puts the library in session_preload_libraries and takes it out again.
 *
 * Beside each list that it changes, and in the same transaction, it keeps a copy in the
 * setting isolate_record.preload, or for the whole server in isolate_record.preload_all.
 * Restoring therefore needs neither the process that made
 * the change, nor the extension, nor the library.  Only a superuser can write that setting.
 */
#ifndef ISOLATE_RECORD_PRELOAD_H
#define ISOLATE_RECORD_PRELOAD_H

#include "engine/postgres/connection.h"

typedef enum PreloadScope
{
    PRELOAD_DATABASE, /* the observer's */
    PRELOAD_SERVER
} PreloadScope;

extern gboolean preload_add(Connection *observer, PreloadScope scope, GError **error);

/* Sets *restored if there was a copy. */
extern gboolean preload_restore(Connection *observer, PreloadScope scope, gboolean *restored,
                                GError **error);

#endif

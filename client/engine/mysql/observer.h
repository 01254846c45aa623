/*
 * observer.h
 *    Joins the watching of locks and the recorder to a scratch database.
 */
#ifndef ISOLATE_ENGINE_MYSQL_OBSERVER_H
#define ISOLATE_ENGINE_MYSQL_OBSERVER_H

#include "engine/mysql/scratch.h"

/* The second may be called without the first. */
extern void my_observer_open(MyScratch *scratch);
extern void my_observer_close(MyScratch *scratch);

/* The connection has been killed. */
extern void my_observer_note_end(MyScratch *scratch, const MyConnection *connection);

#endif

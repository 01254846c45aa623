/*
 * wire.h
 *    The packets of a traced message, as libmariadb reads and writes them.
 */
#ifndef ISOLATE_ENGINE_MYSQL_WIRE_H
#define ISOLATE_ENGINE_MYSQL_WIRE_H

#include <glib.h>

typedef struct MyWire MyWire;

/* Once, before any connection is made. */
extern void my_wire_install(void);

extern MyWire *my_wire_new(void);

/* This thread's traffic goes to the wire from now on; or with NULL, nowhere. */
extern void my_wire_listen(MyWire *wire);

/* Frees it, and returns a new array with a line for each packet. */
extern GPtrArray *my_wire_end(MyWire *wire);

#endif

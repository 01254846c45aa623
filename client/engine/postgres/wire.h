/*
 * wire.h
 *    libpq's trace of protocol messages, kept in memory.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_WIRE_H
#define ISOLATE_ENGINE_POSTGRES_WIRE_H

#include <glib.h>
#include <stdio.h>

typedef struct Wire Wire;

extern Wire *wire_new(void);
extern void wire_free(Wire *wire);

/* For PQtrace(). */
extern FILE *wire_file(const Wire *wire);

/* A new array of the messages so far, less what would differ from run to run. */
extern GPtrArray *wire_messages(const Wire *wire);

#endif

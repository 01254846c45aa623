/*
 * fit.h
 *    Keeps a result small enough for a model to read, and never cuts in silence.
 */
#ifndef ISOLATE_TOOLS_FIT_H
#define ISOLATE_TOOLS_FIT_H

#include "containers.h"

#define FIT_BYTES 32000

/* Bytes that the value takes as compact JSON. */
extern gsize fit_measure(const json_t *value);

/* A new copy of about that many bytes at most, which ends by saying how many were cut. */
extern char *fit_text(const char *text, gsize bytes);

/*
 * A new reference to an object that fits.  If need be, the longest lists and strings
 * lose their ends, and a member "omitted" tells how many items each list has lost.
 */
extern json_t *fit_result(json_t *result);

#endif

/*
 * Routing the heap's table access methods through write.c.
 */
#ifndef ISOLATE_CAPTURE_HEAP_H
#define ISOLATE_CAPTURE_HEAP_H

#include "utils/rel.h"

/* Takes effect in this backend alone, at the first call. */
extern void heap_intercept(void);

/*
 * False for a foreign table or another access method, after adding a gap that
 * names it.  heap_intercept() must have been called.
 */
extern bool heap_is_intercepted(Relation table);

#endif

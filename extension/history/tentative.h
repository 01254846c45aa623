/*
 * What analysis derives from transactions that are still open is tentative: it
 * is taken back before the next events are read, and derived anew after them.
 */
#ifndef ISOLATE_HISTORY_TENTATIVE_H
#define ISOLATE_HISTORY_TENTATIVE_H

#include "history/containers.h"

/* Forget what was kept in history_memory. */
extern void tentative_reset(void);

/* For objects that last until tentative_retract(). */
extern MemoryContext tentative_memory(void);

/* Push an item; if it is tentative, tentative_retract() pops it. */
extern void tentative_push(Vector *vector, void *item, bool tentative);
extern void tentative_retract(void);

#endif

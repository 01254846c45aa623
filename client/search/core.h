/*
 * core.h
 *    Keeping a search's thread and its backends on one processor core.  Only one
 *    of them runs at a time, and waking another core for each step costs more
 *    than many steps do.  This is advice to the kernel: no result depends on it.
 */
#ifndef ISOLATE_SEARCH_CORE_H
#define ISOLATE_SEARCH_CORE_H

#include <glib.h>

/* Keeps the calling thread on the core that it is on, and moves these processes there. */
extern void core_gather(const int *pids, guint count);

/* Lets them all run anywhere again.  A new thread or process inherits where it may run. */
extern void core_scatter(const int *pids, guint count);

#endif

/*
 * locks.h
 *    A trace's inspection, as text.  Nothing is written for a trace that has none.
 */
#ifndef ISOLATE_REPORT_LOCKS_H
#define ISOLATE_REPORT_LOCKS_H

#include "report/page.h"
#include "run/inspection.h"

/* Every lock, holders apart from the queue, and then the wait-for graph.  NULL is the start. */
extern void text_state(Page *page, const State *state);

/* What the states after that many events gained and lost. */
extern void text_lock_changes(Page *page, const Trace *trace, guint after_events);

/* A new sentence on what the step of an EVENT_WAITS waits for, or NULL if that is not known. */
extern char *text_wait_cause(const Trace *trace, const Event *event);

/* The changes at each step, and the queues whenever they change. */
extern void text_locks(Page *page, const Trace *trace);

/* The story of each deadlock that was not over by that many events. */
extern void text_deadlocks(Page *page, const Trace *trace, guint after_events);

/* Of one step, or with 0 of all.  They return whether there was any. */
extern gboolean text_plans(Page *page, const Trace *trace, int step);
extern gboolean text_protocol(Page *page, const Trace *trace, int step);

#endif

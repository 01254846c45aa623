/*
 * text.h
 *    The report for people, and the sections that it is made of.  Those on locks
 *    and plans write nothing for a trace that has no inspection.
 */
#ifndef ISOLATE_REPORT_TEXT_H
#define ISOLATE_REPORT_TEXT_H

#include "compare/matrix.h"
#include "report/page.h"
#include "run/inspection.h"

/* The sections that a report has only on request. */
typedef struct Extras
{
    gboolean locks;
    gboolean plans;
} Extras;

/* The whole story of a run. */
extern void text_report(Page *page, const Trace *trace, Extras extras);

/* The same, less its title and verdict. */
extern void text_story(Page *page, const Trace *trace, Extras extras);

/* Only how it ended: a line, and one for each problem or warning. */
extern void text_verdict(Page *page, const Trace *trace, gboolean named);

/* The steps, in a column for each session. */
extern void text_timeline(Page *page, const Trace *trace);

/* For a run that is still open: the timeline without the steps yet to run. */
extern void text_timeline_so_far(Page *page, const Trace *trace);

/* The events from that index on, in one column; and those with all that they brought to light. */
extern void text_events(Page *page, const Trace *trace, guint first);
extern void text_news(Page *page, const Trace *trace, guint first, Extras extras);

extern void text_graph(Page *page, const Trace *trace);

/* The versions of each written row, and who could see them. */
extern void text_versions(Page *page, const Trace *trace);

/* Every lock, holders apart from the queue, and then the wait-for graph.  NULL is the start. */
extern void text_state(Page *page, const Trace *trace, const State *state);

/* A picture of each index with locks along it: its entries in order, and the gaps between. */
extern void text_indexes(Page *page, int column, const Inspection *inspection, const State *state);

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

extern void text_matrix(Page *page, const Matrix *matrix);

/* Appends "name=value", abridged, after a comma if need be. */
extern void text_append_value(GString *list, const char *name, const char *value);

/* New words, "2 notes (P4, G2)"; or NULL if the run has none. */
extern char *text_count_notes(const Trace *trace);

/* The level at which it ran, or "mixed levels". */
extern const char *text_level(const Trace *trace);

#endif

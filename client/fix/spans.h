/*
 * spans.h
 *    Where a scenario's transactions begin and end, as far as their text tells.
 */
#ifndef ISOLATE_FIX_SPANS_H
#define ISOLATE_FIX_SPANS_H

#include "scenario/scenario.h"

/* Steps of one session, by their indexes in the scenario, that one lock can go around. */
typedef struct Span
{
    guint session;
    guint first;
    guint last;

    /* The step after which it is open and has done nothing yet; -1 if there is none. */
    int opened;
} Span;

typedef enum SpanKind
{
    SPAN_TRANSACTION,
    SPAN_WORK, /* a unit, with any reads outside a transaction that lead up to it */
    SPAN_SESSION,
    SPAN_KINDS
} SpanKind;

/* A new array of Span, by session. */
extern GArray *spans_find(const Scenario *scenario, SpanKind kind);

/* Would a step put in before this one, which may be -1, change the :row_count or :sqlstate read? */
extern gboolean spans_looks_back(const Scenario *scenario, int index);

/* The session's next step after that index, or -1. */
extern int spans_next_step(const Scenario *scenario, guint session, int index);

#endif

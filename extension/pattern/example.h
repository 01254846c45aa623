/*
 * One occurrence, worked out as text, so that it outlives the history.  Its
 * sessions are T1, T2 and so on, as a scenario made from it would name them.
 */
#ifndef ISOLATE_PATTERN_EXAMPLE_H
#define ISOLATE_PATTERN_EXAMPLE_H

#include "explain/explain.h"
#include "pattern/occurrence.h"
#include "pattern/replay.h"

typedef struct Example
{
    const char *name; /* a constant */
    const char *explanation;
    const char *redacted;
    const FindingSummary *finding; /* if it is one */
    const FailureSummary *failure;
    List *steps;
    List *rows;
} Example;

/* All of it is allocated in the current context. */
extern Example *example_create(const Occurrence *occurrence);

#endif

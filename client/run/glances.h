/*
 * glances.h
 *    The tables as committed, read from the server after the set-up and after each commit.
 *
 * A recording cannot tell what a table held at some step: it lacks the rows that no step
 * wrote, and all that DDL does to the others.  The reader is no session, is not recorded,
 * and gives up rather than wait, so the run goes as it would without it.
 */
#ifndef ISOLATE_RUN_GLANCES_H
#define ISOLATE_RUN_GLANCES_H

#include "run/trace.h"

#define GLANCE_MAX_ROWS 100

typedef struct Glance
{
    guint events;      /* how many of the trace's had happened */
    GPtrArray *tables; /* as OwnerOps.glance gives them */
} Glance;

/* Adds a glance to the trace, unless the last one still holds. */
extern void glances_add(Trace *trace, const Sessions *sessions, Connection *reader);

#endif

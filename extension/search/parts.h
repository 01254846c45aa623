/*
 * Cutting the steps of a finished run at points, so that each part of a step is a step
 * of its own to search/conflicts.h.  A step's first part keeps the step's number.
 *
 * This renumbers the history, which is good for nothing but conflicts afterwards.
 */
#ifndef ISOLATE_SEARCH_PARTS_H
#define ISOLATE_SEARCH_PARTS_H

#include "search/conflicts.h"

#define MAX_PARTS 1000

typedef struct Parts
{
    int nsteps;
    int count;                  /* the steps' first parts among them */
    int step_of[MAX_PARTS + 1]; /* for each part */
    Moment begins[MAX_PARTS + 1];
    List *later[MAX_PARTS + 1]; /* for each step, its other parts, in no order */
} Parts;

/* Cut at each point where the run paused.  Allocates in the current context. */
extern Parts *parts_new(int nsteps);

/* Cut at one more.  Returns false if there is no room. */
extern bool parts_cut(Parts *parts, const Point *point);

/* The step that a part belongs to, or 0. */
extern int parts_step(const Parts *parts, int part);

/* Which part of the same step was under way at that moment. */
extern int parts_at(const Parts *parts, int part, Moment moment);

extern Conflicts *parts_find_conflicts(const Parts *parts);

#endif

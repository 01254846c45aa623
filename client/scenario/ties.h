/*
 * ties.h
 *    Which steps of a session a variable or a condition ties together.
 *
 * A value that one step reads and a later one uses is held all the while between them, so
 * those steps are one piece of work, however many transactions they make.
 */
#ifndef ISOLATE_SCENARIO_TIES_H
#define ISOLATE_SCENARIO_TIES_H

#include "scenario/scenario.h"

/*
 * A new array, with an element for each step of the session in order, and a last one that
 * is FALSE: whether some value is held from before that step to it or beyond.
 */
extern gboolean *ties_find(const Scenario *scenario, guint session);

#endif

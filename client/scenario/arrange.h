/*
 * arrange.h
 *    Gives a scenario that has just been read another schedule.
 */
#ifndef ISOLATE_SCENARIO_ARRANGE_H
#define ISOLATE_SCENARIO_ARRANGE_H

#include "scenario/scenario.h"

/* One of the scenario's steps; or, if the number is 0, new SQL for any session or a new one. */
typedef struct Placement
{
    gint64 number;
    const char *session;
    const char *sql;
    gint64 resumed; /* how many pauses end before new SQL is sent, at the least */
} Placement;

/*
 * Replaces the steps with these.  What the author claimed and declared was about
 * another schedule, and is dropped; so are the pauses, if a step is moved.
 * After a failure the scenario can only be freed.
 */
extern gboolean arrange_steps(Scenario *scenario, const GArray *placements, GError **error);

#endif

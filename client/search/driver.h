/*
 * driver.h
 *    Takes a scenario's sessions along one route after another, on one server.
 */
#ifndef ISOLATE_SEARCH_DRIVER_H
#define ISOLATE_SEARCH_DRIVER_H

#include "search/space.h"
#include "run/loop.h"

/* All that came of one route.  It belongs to the driver, until its next call. */
typedef struct Attempt
{
    Trace *trace; /* with steps, events and checks, but no recording */
    Iteration iteration;
    Execution execution;
    gboolean stuck; /* it ended with a session blocked, or held at a barrier */
    gboolean raced; /* several waiters were released at once */
    guint effects;  /* those of SPACE_EFFECTS that any of its driver's runs has had */
} Attempt;

typedef struct Driver Driver;

/* Without "reduce", conflicts are not asked for and every step is a turn. */
extern Driver *driver_new(Scratch *scratch, const SearchSpace *space, const RunOptions *options,
                          gboolean reduce);
extern void driver_free(Driver *driver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Driver, driver_free)

/* A failure is left in the attempt's trace. */
extern const Attempt *driver_run(Driver *driver, const Route *route);

/* Takes the last attempt's trace away from it. */
extern Trace *driver_steal_trace(Driver *driver);

/* Leaves the scratch database free for other runs.  The last attempt stays valid. */
extern void driver_pause(Driver *driver);

#endif

/*
 * course.h
 *    A scenario as a search sees it: each session's program, and which sessions
 *    are identical.  A course borrows from its scenario, which must outlive it.
 */
#ifndef ISOLATE_SEARCH_COURSE_H
#define ISOLATE_SEARCH_COURSE_H

#include "search/execution.h"

/* A spec's sessions have steps that come before and after the interleaving. */
typedef enum Phase
{
    PHASE_BEFORE,
    PHASE_INTERLEAVED,
    PHASE_AFTER
} Phase;

typedef struct Course
{
    Scenario scenario; /* a shallow copy, with the steps of every phase */
    Phase phases[EXECUTION_MAX_STEPS];

    /* It only opens a transaction or a savepoint, so it need not be a turn of its own. */
    gboolean is_local[EXECUTION_MAX_STEPS];

    /* The first identical session, and the same step in it. */
    guint8 twin_of[SCENARIO_MAX_SESSIONS];
    int origins[EXECUTION_MAX_STEPS];
    gboolean watches_commits; /* an invariant looks at each state on the way */

    guint effects;                           /* those of COURSE_EFFECTS that its runs have had */
    gboolean may_begin[EXECUTION_MAX_STEPS]; /* set only with EFFECT_START_TIME */
} Course;

/* The effects that change which orders are alike, or which outcomes. */
#define COURSE_EFFECTS (EFFECT_START_TIME | EFFECT_CLOCK | EFFECT_UUID | EFFECT_IDENTITY)

/* Fails if there are too many steps.  Twins are looked for only if asked. */
extern Course *course_new(const Scenario *scenario, gboolean with_twins, guint effects,
                          GError **error);
extern void course_free(Course *course);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Course, course_free)

/* The index of the written step that a step of a trace is or repeats; NONE for a retry's ROLLBACK.
 */
extern int course_index(const Course *course, const TraceStep *step);

#endif

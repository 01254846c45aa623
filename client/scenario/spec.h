/*
 * spec.h
 *    What a .spec file holds beyond the set-up, the sessions and their steps:
 *    teardowns, each session's own set-up, and the orders in which to run the steps.
 *
 * A spec belongs to its scenario, and owns all but the steps that moves refer to.
 */
#ifndef ISOLATE_SCENARIO_SPEC_H
#define ISOLATE_SCENARIO_SPEC_H

#include "scenario/scenario.h"

typedef enum MarkerKind
{
    MARKER_WAITS,  /* (*): go on at once, as if the step had blocked */
    MARKER_AFTER,  /* (other): the step is not over while the other is under way */
    MARKER_NOTICES /* (other notices 2): nor until the other's session has sent as many */
} MarkerKind;

typedef struct Marker
{
    MarkerKind kind;
    const Step *other; /* NULL for MARKER_WAITS */
    guint notices;
} Marker;

/* A step's place in a permutation. */
typedef struct Move
{
    const Step *step;
    GArray *markers; /* Marker; NULL if there are none */
} Move;

struct Spec
{
    Sql teardown; /* its text is NULL if there is none */

    /* By session, or NULL.  They come before and after the steps, and are not among them. */
    Step *session_setups[SCENARIO_MAX_SESSIONS];
    Step *session_teardowns[SCENARIO_MAX_SESSIONS];

    GPtrArray *permutations; /* each a GArray of Move; with none, every order is meant */
};

extern Spec *spec_new(void);
extern void spec_free(Spec *spec);

/* A new, empty array of Move that owns their markers. */
extern GArray *permutation_new(void);

#endif

/*
 * goal.h
 *    What a shrunk scenario must still show.
 */
#ifndef ISOLATE_SHRINK_GOAL_H
#define ISOLATE_SHRINK_GOAL_H

#include "search/violation.h"

/* It owns its strings.  Those that do not apply are NULL. */
typedef struct Goal
{
    gboolean is_wait;
    Violation like; /* unless it is a wait; with no scenario or trace */
    char *table;    /* of an anomaly */
    char *session;  /* of the step that fails or waits */
    char *sql;
    gboolean expected; /* it is declared or claimed, or no violation at all */
} Goal;

/* Fails unless the text can name a goal: a kind, "wait", or a violation's code. */
extern gboolean goal_check_name(const char *name, const Scenario *scenario, GError **error);

/*
 * The gravest thing in a run of a variant of the original that has this name, or with
 * NULL any; NULL if there is none.
 */
extern Goal *goal_pick(const Trace *trace, const Scenario *original, const char *name);

/* Lower is graver. */
extern int goal_rank(const Goal *goal);

extern gboolean goal_is_shown(const Goal *goal, const Trace *trace);

/* "anomaly", "invariant", "deadlock", "error" or "wait". */
extern const char *goal_kind_name(const Goal *goal);

/* A new phrase: "lost update (P4)". */
extern char *goal_title(const Goal *goal);

extern void goal_free(Goal *goal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Goal, goal_free)

#endif

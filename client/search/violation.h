/*
 * violation.h
 *    What a search looks for in a run, and the counterexample that shows it.
 */
#ifndef ISOLATE_SEARCH_VIOLATION_H
#define ISOLATE_SEARCH_VIOLATION_H

#include "run/run.h"

/* Which of several waiters wins is up to the server in an ordinary run. */
#define TRIES_AT_A_RACE 8

typedef enum ViolationKind
{
    VIOLATION_ANOMALY,
    VIOLATION_INVARIANT,
    VIOLATION_DEADLOCK,
    VIOLATION_ERROR
} ViolationKind;

extern const char *const violation_kind_names[];

/* Two runs show the same violation if kind and code agree.  It owns all that it points to. */
typedef struct Violation
{
    ViolationKind kind;
    char *code; /* an anomaly's, a SQLSTATE, an invariant's title; NULL for a wait with no end */
    gboolean certain;  /* false for an anomaly that needs an uncertain edge */
    gboolean note;     /* in a search's run, a cycle that no replay can make an anomaly */
    gboolean declared; /* the scenario expects it, so it fails nothing */

    /* Once it is confirmed: */
    Scenario *scenario;   /* the counterexample, with fresh claims */
    Trace *trace;         /* of that, on a fresh schema */
    SessionSet left_open; /* of a wait with no end: those waited for that have no COMMIT step */
} Violation;

/*
 * A new array of the unconfirmed violations in a trace.  If it has no recording,
 * "anomalies" gives them as in an Iteration; else pass NULL.  An error that the scenario
 * claims is one only with "claimed_too".
 */
extern GPtrArray *violations_in(const Trace *trace, const char *anomalies, gboolean claimed_too);

/* Whether one of them is a wait that never ends. */
extern gboolean violations_end_blocked(const Trace *trace);

/* It is an error that the program's own code raised, which may be how it says no. */
extern gboolean violation_is_raised(const Violation *violation);

extern gboolean violation_is_like(const Violation *a, const Violation *b);

/* The first that is like it, or NULL. */
extern Violation *violations_find(const GPtrArray *violations, const Violation *like);

/* Whether the scenario expects this anomaly or broken invariant at that level. */
extern gboolean violation_is_declared(const Violation *violation, const Scenario *scenario,
                                      Level level);

/* Makes the scenario expect it. */
extern void violation_declare(const Violation *violation, Scenario *scenario);

/* A new phrase: "lost update (P4)". */
extern char *violation_title(const Violation *violation);

typedef enum Confirmation
{
    CONFIRMED,
    SETTLED, /* the cycle is a note, or a serial order raises the error too */
    UNCONFIRMED
} Confirmation;

/*
 * Writes the steps of the trace down in the order in which they were sent, and runs
 * that on a fresh schema.  If it shows the violation too, or its cycle as a note, fills
 * in its scenario and trace.
 */
extern Confirmation violation_confirm(Violation *violation, const Trace *seen, Scratch *scratch,
                                      const RunOptions *options);

extern void violation_free(Violation *violation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Violation, violation_free)

#endif

/*
 * A finding, a serialization failure or a deadlock, reduced to what they have in
 * common.  An occurrence is palloc'd, and points into the history.
 */
#ifndef ISOLATE_PATTERN_OCCURRENCE_H
#define ISOLATE_PATTERN_OCCURRENCE_H

#include "explain/failure.h"
#include "history/locking.h"

/* In the order that patterns are listed. */
typedef enum PatternKind
{
    PATTERN_ANOMALY,
    PATTERN_NOTE,
    PATTERN_FAILURE,
    PATTERN_DEADLOCK
} PatternKind;

/* One statement's part in it. */
typedef struct Act
{
    const char *action;
    const Statement *statement;
    const char *sql; /* normalised */
} Act;

typedef struct Occurrence
{
    PatternKind kind;
    const char *code; /* these two are constants */
    const char *name;
    bool certain;
    bool needless;
    uint64 fingerprint;
    List *acts; /* in the same order for the same fingerprint */
    List *transactions;
    List *tables; /* names */

    /* One of: */
    const Finding *finding;
    const Diagnosis *diagnosis;
    List *requests; /* the Locks on a deadlock's cycle, the victim's last */
    Moment moment;  /* of the deadlock */
} Occurrence;

extern const char *const pattern_kind_names[];

extern Occurrence *occurrence_of_finding(const Finding *finding);
extern Occurrence *occurrence_of_failure(StructureFinder *finder, const Failure *failure);

/* NULL if it only passed on another session's error, as dblink does. */
extern Occurrence *occurrence_of_deadlock(const Deadlock *deadlock);

/* A heading, then indented lines. */
extern char *occurrence_explain(const Occurrence *occurrence);

#endif

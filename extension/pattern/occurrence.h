/*
 * A finding, a serialization failure, a deadlock or a collision, reduced to what they
 * have in common.  An occurrence is palloc'd, and points into the history.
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
    PATTERN_DEADLOCK,
    PATTERN_COLLISION, /* a constraint's error, which a concurrent write caused */
    PATTERN_KINDS
} PatternKind;

/* One statement's part in it. */
typedef struct Act
{
    const char *action;
    const Statement *statement;
} Act;

typedef struct Occurrence
{
    PatternKind kind;
    char code[16];
    const char *name; /* a constant */
    bool certain;
    bool needless;
    uint64 fingerprint;
    List *acts;
    List *transactions;
    List *tables; /* their names */

    /* One of: */
    const Finding *finding;
    const Diagnosis *diagnosis;
    const Edge *collision; /* into the read that made a statement fail */
    List *requests;        /* the Locks on a deadlock's cycle, the victim's last */
    Moment moment;         /* of the deadlock */
} Occurrence;

extern const char *const pattern_kind_names[];

/* One for each place in the code that it is laid to. */
extern List *occurrences_of_finding(const Finding *finding);

extern Occurrence *occurrence_of_failure(StructureFinder *finder, const Failure *failure);

/* NULL if it only passed on another session's error, as dblink does. */
extern Occurrence *occurrence_of_deadlock(const Deadlock *deadlock);

/* NULL unless the edge's write came during a request, and made a statement of it fail. */
extern Occurrence *occurrence_of_collision(const Edge *edge);

/* A heading, then indented lines.  Sets the name that the heading has. */
extern char *occurrence_explain(const Occurrence *occurrence, const char **name);

#endif

/*
 * evidence.h
 *    What counterexamples have shown about the subject's steps: those of the subject itself,
 *    and those of a remedy that did not hold.  It only ever grows.
 *
 * Whatever is learnt of a step is taken to be true of each step of the same shape.
 */
#ifndef ISOLATE_FIX_EVIDENCE_H
#define ISOLATE_FIX_EVIDENCE_H

#include "fix/subject.h"
#include "search/violation.h"

/* A read that another session's write made out of date. */
typedef struct StaleRead
{
    guint step;
    const char *sql; /* of a statement in a function; NULL for the step's own */
    const json_t *table;
    gboolean is_phantom;    /* it missed a row, or would no longer match one */
    gboolean found_nothing; /* in that table */
} StaleRead;

/* Its strings are the subject's. */
typedef struct Evidence
{
    ViolationKind kind; /* of the first failure */
    Level level;        /* the strongest that was used in it */
    Level least_level;
    GArray *stale_reads;
    GPtrArray *tables; /* the titles of those at stake */
    Bits steps;        /* those that collide */

    Bits duplicates;           /* the steps that met a unique or exclusion violation */
    const char *duplicate;     /* the message of that */
    Bits table_lockers;        /* in a deadlock, the steps that lock a table against writes */
    const char *table_mode;    /* the strongest of their modes */
    gboolean has_transient;    /* a step failed with 40001 or 40P01 */
    gboolean waits_at_barrier; /* for ever, as it will if a session holds a lock there */

    /* For a named lock: 0 if it lasts a transaction, 1 from before BEGIN, 2 a whole session. */
    guint width;
} Evidence;

#define EVIDENCE_MAX_WIDTH 2

extern Evidence *evidence_new(Subject *subject, const Violation *failure);
extern Evidence *evidence_copy(const Evidence *evidence);
extern void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)

/*
 * Learns from a failure of the scenario, whose steps stand for the subject's as the table says;
 * with NULL they are the subject's own.
 */
extern void evidence_add(Evidence *evidence, Subject *subject, const Violation *failure,
                         const Scenario *scenario, GHashTable *origins);

/* A new array of the spans of that kind with a step that collides. */
extern GPtrArray *evidence_spans(const Evidence *evidence, const Subject *subject, SpanKind kind);

/* The subject's step that a trace of its steps sent under that number, or NONE. */
extern int evidence_step_in(const Subject *subject, const Trace *trace, int number);

#endif

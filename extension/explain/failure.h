/*
 * Explaining a serialization failure.
 */
#ifndef ISOLATE_EXPLAIN_FAILURE_H
#define ISOLATE_EXPLAIN_FAILURE_H

#include "edges/structure.h"

/* What cannot be told is NULL. */
typedef struct Diagnosis
{
    const Failure *failure;
    const char *kind;
    List *transactions;
    bool is_known; /* whether it was needed */
    bool needed;
    const Write *write;       /* that won a concurrent update */
    const Transaction *pivot; /* of a dangerous structure */
    Structure structure;
    const Conflict *blamed; /* the one that came only from a SIRead lock */
} Diagnosis;

/* A row of isolate.failures.  It does not point into the history. */
typedef struct FailureSummary
{
    const char *transaction;
    int step;
    const char *kind;
    List *transactions; /* names */
    const char *pivot;
    bool is_known;
    bool needed;
    const char *granularity;
    const char *plan;
    const char *explanation;
} FailureSummary;

/* All results are palloc'd. */
extern Diagnosis *failure_diagnose(StructureFinder *finder, const Failure *failure);
extern char *failure_explain(const Diagnosis *diagnosis);
extern FailureSummary *failure_summary(const Diagnosis *diagnosis);

#endif

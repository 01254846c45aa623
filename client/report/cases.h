/*
 * cases.h
 *    A trace as the test cases that CI systems count: one for each step, one for each
 *    invariant, and one for the rest of the verdict.  One that was cut short is one case.
 */
#ifndef ISOLATE_REPORT_CASES_H
#define ISOLATE_REPORT_CASES_H

#include "run/trace.h"

typedef enum CaseResult
{
    CASE_PASSED,
    CASE_SKIPPED,
    CASE_FAILED,
    CASE_ERROR, /* there is no verdict */
    CASE_RESULTS
} CaseResult;

typedef struct Case
{
    char *name; /* harmless, on one line */
    int line;   /* in the scenario's source, or 0 */
    CaseResult result;
    GString *message; /* why it did not pass, a line for each reason */
} Case;

/* New arrays of Case, which own them. */
extern GPtrArray *cases_new(void);
extern GPtrArray *cases_of(const Trace *trace);

/* Adds one that is about no line.  The reason may be NULL if it passed. */
extern void cases_add(GPtrArray *cases, const char *name, CaseResult result, const char *reason);

#endif

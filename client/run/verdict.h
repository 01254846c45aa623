/*
 * verdict.h
 *    Holds a finished run against what its scenario claims and declares.
 */
#ifndef ISOLATE_RUN_VERDICT_H
#define ISOLATE_RUN_VERDICT_H

#include "run/trace.h"

/* Adds the problems that keep any run from being judged: a typo, a blocked end, a gap. */
extern void verdict_check_run(Trace *trace);

/* Adds failed claims, and anomalies and broken invariants that differ from those declared. */
extern void verdict_check_expectations(Trace *trace);

/* What the scenario expects at a level.  NULL if it does not declare the anomaly there. */
extern const Declaration *verdict_find_declaration(const Scenario *scenario,
                                                   const AnomalyKind *kind, Level level);
extern gboolean verdict_may_break(const Invariant *invariant, Level level);

/* New words for when and how an invariant broke: "after step 4 by the row (id=1)". */
extern char *verdict_describe_break(const Check *check);

#endif

/*
 * claims.h
 *    Holds what a step did against what its author claims of it.
 */
#ifndef ISOLATE_RUN_CLAIMS_H
#define ISOLATE_RUN_CLAIMS_H

#include "run/trace.h"

/* Adds a problem to the trace for each claim that is wrong. */
extern void claims_check(Trace *trace, const TraceStep *step);

/* A new string, cut if it is long: "(1, Ann, NULL)", or with columns "(id=1, name=Ann)". */
extern char *claims_describe_row(const GPtrArray *row, const GPtrArray *columns);

/* New words for the errors, deadlocks aside, that no claim or retry answers; or NULL. */
extern char *claims_describe_unclaimed(const Trace *trace);

/* Whether the step claims the error that the reply has, or says that it may meet it. */
extern gboolean claims_allow(const Step *step, const Reply *reply);

/* Whether the reply has an error that goes by this SQLSTATE or number, on any engine. */
extern gboolean claims_name_error(const char *code, const Reply *reply);

#endif

/*
 * outcome.h
 *    What came of a tool's call, for the user to hold against what the model says of it.
 */
#ifndef ISOLATE_ASSISTANT_OUTCOME_H
#define ISOLATE_ASSISTANT_OUTCOME_H

#include "ops/workspace.h"

/*
 * A new object of a call's "state", its "outcome" as lines of a verdict, the "result" that the
 * model is sent, and any "run" or "scenario" that it made.  With no result, the error is used.
 */
extern json_t *outcome_of(Workspace *workspace, json_t *result, const GError *error);

/* A new array: the "outcome" alone. */
extern json_t *outcome_lines(Workspace *workspace, json_t *result);

/* A new array of one line that has no label. */
extern json_t *outcome_line(const char *text);

#endif

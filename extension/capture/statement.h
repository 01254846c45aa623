/*
 * Logging statements, with their text, snapshot and parameters.
 */
#ifndef ISOLATE_CAPTURE_STATEMENT_H
#define ISOLATE_CAPTURE_STATEMENT_H

#include "capture/running.h"
#include "capture/transaction.h"

/* Log a statement that the caller has filled in as far as "memory". */
extern void statement_begin(RunningStatement *statement);

/* For statement_number() alone. */
extern void statement_log(RunningStatement *statement);

/* Its number in the log, which changes if a procedure commits beneath it. */
static inline int32
statement_number(RunningStatement *statement)
{
    if (unlikely(!transaction_is_in_epoch(statement->epoch)))
        statement_log(statement);
    return statement->number;
}

/*
 * The statement to blame for work outside any: a deferred trigger, a function
 * that the planner calls, an error in parsing or at commit.
 */
extern int32 statement_of_message(void);

/* The step that the client's current message is tagged with, or 0. */
extern int32 statement_current_step(void);

#endif

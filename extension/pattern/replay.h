/*
 * What it takes to run some of the history's transactions again.  Results are
 * palloc'd, and do not point into the history.
 */
#ifndef ISOLATE_PATTERN_REPLAY_H
#define ISOLATE_PATTERN_REPLAY_H

#include "history/history.h"

typedef struct ExampleStep
{
    const char *session;
    const char *transaction;
    int isolation;
    Outcome outcome;
    Moment began; /* these two of its transaction */
    TimestampTz start_time;
    bool in_block;
    const char *sql;
    List *parameters;
    List *parameter_types;
    int sqlstate;
    bool truncated;
} ExampleStep;

typedef struct ExampleRow
{
    Oid table;
    const char *table_name;
    const char *state;
    List *columns;
    List *values;
    List *key_columns;
    VersionId id; /* invalid unless the state is "unwritten" */
} ExampleRow;

/*
 * Of ExampleStep and of ExampleRow.  A unit's transactions must be together, and in order.
 * The moment is that of the deadlock to be replayed, or 0. Only for transactions on a cycle is
 * an outsider's write between their reads looked for.
 */
extern List *replay_steps(List *transactions, Moment deadlock);
extern List *replay_rows(List *transactions, bool on_cycle);

#endif

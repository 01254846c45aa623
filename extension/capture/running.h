/*
 * The statements that are running in this backend, outermost to innermost.
 */
#ifndef ISOLATE_CAPTURE_RUNNING_H
#define ISOLATE_CAPTURE_RUNNING_H

#include "lib/ilist.h"
#include "nodes/execnodes.h"

#include "log/event.h"

/* A write that is built but not yet known to have happened. */
typedef struct PendingWrite
{
    bool exists;
    uint64 epoch;
    WriteEvent event;
    StringInfoData tail;
} PendingWrite;

/* Its owner is the executor's memory context, or ProcessUtility's stack frame. */
typedef struct RunningStatement
{
    /* Copied from its PlannedStmt, which a ROLLBACK in a procedure can free: */
    const char *source;
    int location;
    int length;
    NodeTag utility; /* T_Invalid if it is planned */
    bool opens_block;
    bool modifies;

    Snapshot snapshot;
    ParamListInfo parameters;
    MemoryContext memory;
    struct RunningStatement *caller; /* only while it runs */

    uint64 epoch; /* under which it was logged as "number" */
    int32 number;

    /* For write.c: */
    PlanState *locker; /* the ModifyTable or LockRows node at work */
    Oid last_table;    /* the row that it last tried to lock or write */
    VersionId last_row;
    VersionId last_written;
    PendingWrite pending;
    bool rechecked;

    /* For search/pause.c: */
    Oid counted_table;
    ItemPointerData counted_row;
    bool counted;

    /* For update.c, the columns that this node was last found to give values in this table: */
    Bitmapset *given;
    const ModifyTableState *given_by;
    Relation given_in;
} RunningStatement;

/* The innermost one, or NULL if none began under a recording. */
extern RunningStatement *running_statement;

static inline void
statement_enter(RunningStatement *statement)
{
    statement->caller = running_statement;
    running_statement = statement;
}

static inline void
statement_leave(RunningStatement *statement)
{
    running_statement = statement->caller;
    statement->caller = NULL;
}

#endif

/*
 * survey.h
 *    What is gathered during a run whose locks are to be reported.  It is read on a connection
 *    of the owner's that is no session, takes no lock in InnoDB, and joins no queue.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_SURVEY_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_SURVEY_H

#include "engine/mysql/locks/indexes.h"
#include "engine/mysql/locks/watch.h"

typedef struct Survey
{
    Connection *reader;
    GPtrArray *tables;       /* IndexedTable */
    gboolean may_have_ddl;   /* since those were defined */
    GPtrArray *plans;        /* Plan, not yet handed over */
    int statements;          /* that have been sent */
    GHashTable *hidden_rows; /* numbers for the ids of rows with no key, which vary */

    /* As of the last reading. */
    Progress progress;
    SessionSet busy;
    GHashTable *lock_steps; /* by session, mode and target */
} Survey;

/* Begins it, if no statement has yet. */
extern Survey *survey_get(MyLocks *locks, GError **error);

/* Reads the tables that the census shows can be read at once. */
extern void survey_read_tables(Survey *survey, const Census *census);

#endif

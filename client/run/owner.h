/*
 * owner.h
 *    What a run does before and after its steps, on a connection of the
 *    database's owner.  The scenario's code may run here, and only with the
 *    rights that its steps have.  Failures are left in the trace.
 */
#ifndef ISOLATE_RUN_OWNER_H
#define ISOLATE_RUN_OWNER_H

#include "run/trace.h"

/* Otherwise the trace is marked as skipped. */
extern gboolean owner_meets_requirements(Connection *owner, Trace *trace);

/* On any connection of the owner's. */
extern gboolean owner_apply_settings(Connection *connection, Trace *trace, const Profile *profile,
                                     double timeout);

/* Runs the set-up.  Except in a permutation of a spec, the connection is then reset. */
extern gboolean owner_set_up(Connection *owner, Trace *trace, double timeout);

/* Runs a spec's teardown, whose error goes only into the transcript. */
extern gboolean owner_tear_down(Connection *owner, Trace *trace, double timeout);

/* Reads every table into the trace.  No other backend may hold a lock. */
extern gboolean owner_read_tables(Connection *owner, Trace *trace);

/* Fails the trace for an error in the SQL, naming its line and what may help. */
extern void owner_blame_file(Trace *trace, const Sql *sql, const char *what, const Reply *reply);

#endif

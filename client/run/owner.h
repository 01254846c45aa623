/*
 * owner.h
 *    Runs a scenario's SQL other than its steps, with just the rights that they have,
 *    which are those of the database's owner.  Failures are left in the trace.
 */
#ifndef ISOLATE_RUN_OWNER_H
#define ISOLATE_RUN_OWNER_H

#include "run/trace.h"

/* A new reply, which may be an error; or NULL after a timeout or a lost server. */
extern Reply *owner_query(Connection *connection, const Message *message, Trace *trace, int line,
                          const char *what, double timeout);

/* Adds the whole reply to each of its statements to the array, unless that is NULL. */
extern gboolean owner_set_up(Connection *owner, Trace *trace, double timeout, GPtrArray *replies);

extern gboolean owner_apply_setting(const Sessions *sessions, Connection *connection, Trace *trace,
                                    const Setting *setting);
extern gboolean owner_apply_settings(const Sessions *sessions, Connection *connection, Trace *trace,
                                     const Profile *profile);

/* Fails the trace for an error in the SQL, naming its line and what may help. */
extern void owner_blame_file(Trace *trace, const Sql *sql, const char *what, const Reply *reply);

#endif

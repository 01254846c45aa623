/*
 * bind.h
 *    Turns the ":name" in SQL into parameters.  No value is ever put in the text.
 */
#ifndef ISOLATE_SCENARIO_BIND_H
#define ISOLATE_SCENARIO_BIND_H

#include "scenario/scenario.h"

/* The variables that every session has, and the one that invariants have. */
#define VARIABLE_ROW_COUNT "row_count"
#define VARIABLE_SQLSTATE "sqlstate"
#define VARIABLE_ATTEMPT "attempt"
#define VARIABLE_NOTIFICATIONS "notifications"
#define VARIABLE_CHANNELS "notification_channels"
#define VARIABLE_COMMITTED "committed"

#define BIND_MAX_REFERENCES 1000

/* SQL that is ready to send.  It owns its members. */
typedef struct Bound
{
    char *sql;             /* with $1, $2, ..., on the same lines as before */
    GPtrArray *parameters; /* Value, for each of those */
    GPtrArray *used;       /* Value, once for each name */
    char *unknown;         /* the first name that has no value, and so was left alone; or NULL */
    guint references;      /* counted up to one past the limit, from where all are left alone */
} Bound;

/* The arguments hide variables of the same name.  Either array may be NULL. */
extern Bound *bind_sql(const char *sql, const GPtrArray *arguments, const GPtrArray *variables);
extern void bound_free(Bound *bound);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bound, bound_free)

/* Whether the SQL, which may be NULL, uses that variable. */
extern gboolean bind_uses(const char *sql, const char *name);

/* A new array of Value: every variable of the session, as it starts. */
extern GPtrArray *bind_first_variables(const Scenario *scenario, guint session);

/* A new array of what an invariant can use, from each session's array and the committers' names. */
extern GPtrArray *bind_invariant_variables(const Scenario *scenario, GPtrArray *const *variables,
                                           const GPtrArray *committed);

#endif

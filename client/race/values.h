/*
 * values.h
 *    The ids and tokens in HTTP traffic.  They tell a route from a path, and tell when a request
 *    could not have been sent before an earlier one was answered.
 */
#ifndef ISOLATE_RACE_VALUES_H
#define ISOLATE_RACE_VALUES_H

#include "race/http.h"

/*
 * A new string: the method and the path, with ":id" for each part that is a number, a token, or
 * the value of one of the keys, which are those of values_keys().
 */
extern char *values_route(const HttpRequest *request, GHashTable *keys);

/*
 * A new copy of the route, with "*" for each part that may be a user's data.  Nothing marks such
 * a part, so one is kept only if the statements, without their values, give its word away too.
 */
extern char *values_redact_route(const char *route, const GPtrArray *statements);

/* Is it long, and does it look random? */
extern gboolean value_is_token(const char *word);

/* A new set of the values that the request carries. */
extern GHashTable *values_carried(const HttpRequest *request);

/*
 * A new set of the ids and the new tokens in this reply, which must be whole and unread.
 * "Known" is the set of the tokens of all earlier traffic, and gets this exchange's.
 */
extern GHashTable *values_issued(const HttpRequest *request, Exchange *reply,
                                 const GPtrArray *statements, GHashTable *known);

/* A new set of the statements' conditions of the form "column = value". */
extern GHashTable *values_keys(const GPtrArray *statements);

/* Whether one set's statements wrote by a key that the other's used. */
extern gboolean values_keys_meet(GHashTable *a, GHashTable *b);

#endif

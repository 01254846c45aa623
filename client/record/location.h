/*
 * location.h
 *    Where in an application a finding is, as far as the tags of its statements say.
 */
#ifndef ISOLATE_RECORD_LOCATION_H
#define ISOLATE_RECORD_LOCATION_H

#include "record/result.h"

/* A new array with a "file", and a "line" if that is known, for each place that sent it. */
extern json_t *statement_locations(const json_t *statement);

/* Those of the pattern's first statement that has any.  The other party's write comes last. */
extern json_t *pattern_locations(const Pattern *pattern);

/* A new string, or NULL: its route, or else "controller#action", or its job. */
extern char *pattern_route(const Pattern *pattern);

/* A new string: the "isolate race" command that would show whether it does harm. */
extern char *pattern_race_command(const Pattern *pattern);

#endif

/*
 * suggest.h
 *    What the author of a misspelt word probably meant.
 */
#ifndef ISOLATE_SCENARIO_SUGGEST_H
#define ISOLATE_SCENARIO_SUGGEST_H

#include <glib.h>

/* One of the known words, or NULL if none is near. */
extern const char *suggest_nearest(const char *word, const GPtrArray *known);

/* A new end for a message: 'did you mean "steps"?', or else 'there are a, b, c'. */
extern char *suggest(const char *word, const GPtrArray *known);

#endif

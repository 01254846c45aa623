/*
 * attribute.h
 *    Sets what a YAML key and a directive in a .sql file can both say, from its text.
 */
#ifndef ISOLATE_SCENARIO_ATTRIBUTE_H
#define ISOLATE_SCENARIO_ATTRIBUTE_H

#include "scenario/scenario.h"

/* A new list of the words between commas and white space. */
extern GStrv attribute_words(const char *text);

/* Both take a list of words. */
extern gboolean attribute_add_anomalies(Scenario *scenario, const char *codes, Level level,
                                        int line, GError **error);
extern void attribute_add_tags(Scenario *scenario, const char *tags);

extern gboolean attribute_add_link(Scenario *scenario, const char *link, GError **error);
extern gboolean attribute_add_setting(Profile *profile, const char *name, const char *value,
                                      int line, GError **error);
extern gboolean attribute_set_retries(Profile *profile, const char *text, GError **error);
extern gboolean attribute_set_server(Scenario *scenario, const char *text, GError **error);

/* Takes a list of levels with commas between them. */
extern gboolean attribute_add_broken(Invariant *invariant, const char *levels, GError **error);

/* Returns NULL past the limit. */
extern Invariant *attribute_add_invariant(Scenario *scenario, InvariantKind kind, const char *sql,
                                          int line, GError **error);

#endif

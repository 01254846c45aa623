/*
 * directive.h
 *    The comments of a .sql file that speak of the whole scenario, such as
 *    "@anomalies P4 at read committed".
 */
#ifndef ISOLATE_SCENARIO_DIRECTIVE_H
#define ISOLATE_SCENARIO_DIRECTIVE_H

#include "scenario/scenario.h"

/* Applies a directive, given from its "@" on, to the scenario. */
extern gboolean directive_apply(Scenario *scenario, const char *text, int line, GError **error);

/* The engine that a line of the file names, if one does, without reading its SQL. */
extern EngineKind directive_find_engine(const char *text);

#endif

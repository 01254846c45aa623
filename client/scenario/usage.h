/*
 * usage.h
 *    Refuses SQL that uses variables in a way that no run could get right.
 *    On failure, each function sets *error_line.
 */
#ifndef ISOLATE_SCENARIO_USAGE_H
#define ISOLATE_SCENARIO_USAGE_H

#include "scenario/scenario.h"

extern gboolean usage_check_steps(const Scenario *scenario, int *error_line, GError **error);
extern gboolean usage_check_invariants(const Scenario *scenario, int *error_line, GError **error);

#endif

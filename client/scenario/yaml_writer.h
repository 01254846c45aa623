/*
 * yaml_writer.h
 *    Writes a scenario as YAML that reads back to the same scenario, but for line numbers.
 *
 * Nothing is changed or kept, so a shallow copy of a scenario with other steps will do.
 * What only a spec has (see Spec) is left out.
 */
#ifndef ISOLATE_SCENARIO_YAML_WRITER_H
#define ISOLATE_SCENARIO_YAML_WRITER_H

#include "scenario/scenario.h"

/* Returns a new string. */
extern char *yaml_writer_write(const Scenario *scenario);

#endif

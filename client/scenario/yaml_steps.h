/*
 * yaml_steps.h
 *    The "steps" of a .yaml file, with their pauses.
 */
#ifndef ISOLATE_SCENARIO_YAML_STEPS_H
#define ISOLATE_SCENARIO_YAML_STEPS_H

#include "scenario/yaml_walk.h"

/* Adds them to the walk's scenario, whose sessions have been read. */
extern gboolean yaml_steps_read(Walk *walk, const Node *node);

#endif

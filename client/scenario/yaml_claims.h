/*
 * yaml_claims.h
 *    The "expect" of a step in a .yaml file.
 */
#ifndef ISOLATE_SCENARIO_YAML_CLAIMS_H
#define ISOLATE_SCENARIO_YAML_CLAIMS_H

#include "scenario/yaml_walk.h"

/* Fills in the claims of the walk's step, and refuses those that contradict each other. */
extern gboolean yaml_claims_read(Walk *walk, const Node *node);

#endif

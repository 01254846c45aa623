/*
 * yaml_reader.h
 *    Reads the .yaml format, which docs/scenarios.md describes.
 */
#ifndef ISOLATE_SCENARIO_YAML_READER_H
#define ISOLATE_SCENARIO_YAML_READER_H

#include "scenario/scenario.h"

/* Fills an empty scenario from UTF-8 text with Unix line ends.  On failure, sets *error_line. */
extern gboolean yaml_reader_read(Scenario *scenario, const char *text, int *error_line,
                                 GError **error);

#endif

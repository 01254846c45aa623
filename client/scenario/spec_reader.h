/*
 * spec_reader.h
 *    Reads the format of PostgreSQL's own isolation tests; see docs/specs.md.
 */
#ifndef ISOLATE_SCENARIO_SPEC_READER_H
#define ISOLATE_SCENARIO_SPEC_READER_H

#include "scenario/scenario.h"

/* Fills in a new scenario, or fails and sets *error_line. */
extern gboolean spec_reader_read(Scenario *scenario, const char *text, int *error_line,
                                 GError **error);

#endif

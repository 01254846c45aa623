/*
 * sql_reader.h
 *    Reads the .sql format: plain SQL whose trailing comments name sessions.
 */
#ifndef ISOLATE_SCENARIO_SQL_READER_H
#define ISOLATE_SCENARIO_SQL_READER_H

#include "scenario/scenario.h"

/*
 * Fills an empty scenario from valid UTF-8 with Unix line ends.  On failure,
 * *error_line is the line at fault.
 */
extern gboolean sql_reader_read(Scenario *scenario, const char *text, int *error_line,
                                GError **error);

#endif

/*
 * override.h
 *    Changes the isolation levels that SQL text asks for.
 */
#ifndef ISOLATE_SCENARIO_OVERRIDE_H
#define ISOLATE_SCENARIO_OVERRIDE_H

#include "scenario/vocabulary.h"

/*
 * Returns a copy of the SQL in which BEGIN, START TRANSACTION and SET name the
 * given level wherever they named one.  LEVEL_UNSET changes nothing.
 */
extern char *override_level(const char *sql, Level level);

#endif

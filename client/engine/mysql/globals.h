/*
 * globals.h
 *    The settings of a whole server that a scenario may give.  There are few, as some others
 *    would let it write files.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GLOBALS_H
#define ISOLATE_ENGINE_MYSQL_GLOBALS_H

#include "scenario/scenario.h"

extern gboolean my_globals_include(const Setting *setting);

/* A new string of the server's arguments for those that the scenario gives; it may be empty. */
extern char *my_globals_arguments(const Scenario *scenario);

#endif

/*
 * export.h
 *    From a pattern's example to a scenario.  It declares no anomaly, so that
 *    "run" fails on it, "explore" finds it, and "fix" has something to remove.
 */
#ifndef ISOLATE_RECORD_EXPORT_H
#define ISOLATE_RECORD_EXPORT_H

#include "record/dump.h"
#include "record/result.h"

/* A new scenario, which claims the errors that the application met.  It has not been run. */
extern Scenario *export_scenario(const Pattern *pattern, Connection *observer, const Dump *dump,
                                 const char *source, GError **error);

#endif

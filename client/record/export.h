/*
 * export.h
 *    From a pattern's example to a scenario.  It declares no anomaly, so that
 *    "run" fails on it, "explore" finds it, and "fix" has something to remove.
 */
#ifndef ISOLATE_RECORD_EXPORT_H
#define ISOLATE_RECORD_EXPORT_H

#include "record/dump.h"
#include "record/result.h"

/* What every export of a recording needs of its database. */
typedef struct Sources
{
    Dump *dump;
    json_t *presets; /* the rows of isolate.get_example_presets() that a replay may run */
    json_t *made;    /* these two as variables.h says; each row of the first has a "fingerprint" */
    json_t *references;
} Sources;

/* A race has no recording, and so only the first and the last. */
extern gboolean sources_read(Sources *sources, Connection *observer, const char *pg_config,
                             gboolean recorded, GError **error);
extern void sources_clear(Sources *sources);

/* A new array of the rows that the pattern's example inserted. */
extern json_t *export_rows_made(const Pattern *pattern, const Sources *sources);

/*
 * A new scenario, which claims the errors that the application met.  It has not been run.  For
 * each step, "times" gets the pattern's own text of when its transaction began; in a race, NULL.
 */
extern Scenario *export_scenario(const Pattern *pattern, Connection *observer,
                                 const Sources *sources, const char *source, GPtrArray *times,
                                 GError **error);

#endif

/*
 * load.h
 *    From files and bytes to scenarios.  The caller owns each scenario, and
 *    every error names its source and, where there is one, its line.
 */
#ifndef ISOLATE_SCENARIO_LOAD_H
#define ISOLATE_SCENARIO_LOAD_H

#include "scenario/scenario.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* The source's ending picks the format; with none that is known, the text itself does. */
extern Scenario *load_bytes(const char *source, const char *bytes, gsize length, GError **error);

/* "-" is standard input. */
extern Scenario *load_file(const char *path, GError **error);

/* A file's bytes and a NUL, for the caller to free.  "-" is standard input. */
extern char *load_contents(const char *path, gsize limit, gsize *length, GError **error);

/* Whether a file in a directory should be taken for a scenario. */
extern gboolean load_knows_ending(const char *path);

/* The ending that a file of this text should have, if it is read as from that source. */
extern const char *load_ending(const char *source, const char *text);

/* Whether YAML in a file of this name would be read as YAML. */
extern gboolean load_takes_yaml(const char *path);

#endif

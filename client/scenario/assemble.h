/*
 * assemble.h
 *    Makes a scenario file of plain SQL, as it is pasted from an application's log or from psql.
 */
#ifndef ISOLATE_SCENARIO_ASSEMBLE_H
#define ISOLATE_SCENARIO_ASSEMBLE_H

#include <glib.h>

/*
 * A new .sql text in which the scripts' sessions, T1 and so on, take turns, a statement each.
 * A lone script that names its sessions keeps them, and its order; beside others, it is refused.
 */
extern char *assemble_sql(const char *pasted_setup, const char *const *pasted, GError **error);

#endif

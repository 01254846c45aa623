/*
 * setup.h
 *    The set-up of an exported scenario: the part of the schema that its steps
 *    need, and the rows that they met, as they were before them.
 */
#ifndef ISOLATE_RECORD_SETUP_H
#define ISOLATE_RECORD_SETUP_H

#include "record/dump.h"
#include "record/result.h"

/*
 * The scenario has its steps already.  For a recorded pattern, the observer reads catalogs and the
 * recording, no table.  A race has no recording, so its tables are copied whole, as they are now.
 * Its "new_rows" are pairs of a table and "id=1, ...", and show where its sequences stood.
 */
extern gboolean setup_add(Scenario *scenario, const Pattern *pattern, Connection *observer,
                          const Dump *dump, GError **error);

/* Fails if that set-up lacks rows that the recorded example read: too many, or gone by now. */
extern gboolean setup_check_rows(const Pattern *pattern, Connection *observer, GError **error);

#endif

/*
 * dump.h
 *    A database's schema as pg_dump writes it, from which chosen objects can be taken as SQL.
 *    Owners, privileges and comments are left out.
 */
#ifndef ISOLATE_RECORD_DUMP_H
#define ISOLATE_RECORD_DUMP_H

#include "scenario/scenario.h"
#include "engine/postgres/connection.h"

typedef struct Dump Dump;

/* Of the observer's database, with the programs of that PostgreSQL.  The caller owns it. */
extern Dump *dump_take(const Connection *observer, const char *pg_config, GError **error);
extern void dump_free(Dump *dump);

/*
 * Adds to the set-up the statements of a section, "pre-data" or "post-data", that
 * create these objects.  Each is named as "CATALOG OID", both in numbers.
 */
extern gboolean dump_add_section(const Dump *dump, GHashTable *objects, const char *section,
                                 Scenario *scenario, GError **error);

#endif

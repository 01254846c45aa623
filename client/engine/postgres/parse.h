/*
 * parse.h
 *    Asks the server's own parser about a statement's structure.  See extension/api/parse.c.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_PARSE_H
#define ISOLATE_ENGINE_POSTGRES_PARSE_H

#include "engine/postgres/connection.h"

#define PARSE_DECLARATIONS                                                                         \
    "CREATE FUNCTION isolate.parse_order(text) RETURNS text"                                       \
    " AS 'isolate', 'isolate_parse_order' LANGUAGE C STRICT;"

/* Says in each result of the reply how it is sorted.  "known" keeps answers, as new strings. */
extern void parse_mark_ordered(Connection *observer, GHashTable *known, const char *sql,
                               Reply *reply);

#endif

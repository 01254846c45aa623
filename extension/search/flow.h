/*
 * During a search, telling the client where each statement moves or uses values
 * that could have come from a sequence or the clock.  See common/protocol.h.
 */
#ifndef ISOLATE_SEARCH_FLOW_H
#define ISOLATE_SEARCH_FLOW_H

#include "common/protocol.h"
#include "nodes/parsenodes.h"

/* The query has been rewritten, and not yet planned.  The source is the text that it came from. */
extern void flow_report_query(Query *query, const char *source);
extern void flow_report_utility(const Node *command, const char *source);

/* The name of a sequence's place, or what the names of a table's columns begin with. */
extern char *flow_place_of(PlaceKind kind, Oid relation);

#endif

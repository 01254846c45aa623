/*
 * stage.h
 *    A trace as the page is given it.  The page knows nothing of databases, so
 *    what it needs to draw any one moment of the run is worked out here.
 */
#ifndef ISOLATE_REPORT_STAGE_H
#define ISOLATE_REPORT_STAGE_H

#include <jansson.h>

#include "run/trace.h"

/*
 * A new object: json_report_trace()'s, with these members more.
 *
 * description              the scenario's
 * statements[].horizon     its snapshot holds the commits up to this commit_position
 * sheets                   each table's name, columns, and the rows that no step wrote,
 *                          with their keys where a lock names them
 */
extern json_t *stage_trace(const Trace *trace);

#endif

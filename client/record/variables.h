/*
 * variables.h
 *    Turns the ids that an export's own inserts draw into variables.  As literals they
 *    are right in one order at most, and a search or a remedy tries others.
 */
#ifndef ISOLATE_RECORD_VARIABLES_H
#define ISOLATE_RECORD_VARIABLES_H

#include "containers.h"
#include "run/trace.h"

/*
 * The trace is a run of the same steps.  "made" lists the rows that the application inserted,
 * each with a "table" and its "values" by column.  "references" lists the foreign keys, each
 * with a "table", a "column" and a "target".  Returns whether it changed a step; another run
 * may then get further, and show more.
 */
extern gboolean variables_introduce(Scenario *scenario, const Trace *trace, const json_t *made,
                                    const json_t *references);

#endif

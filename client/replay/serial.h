/*
 * serial.h
 *    Finds a serial order that is equivalent to a run.
 */
#ifndef ISOLATE_REPLAY_SERIAL_H
#define ISOLATE_REPLAY_SERIAL_H

#include "run/run.h"

/*
 * Runs the schedule as written, checks it with verdict_check_run(), and fills in
 * its serial order.  The graph gives one if it has no cycle.  If an anomaly is
 * uncertain, serial orders are replayed; should one give the same results and
 * tables, the uncertain anomalies become notes.  The caller owns the trace.
 */
extern Trace *serial_run(Scratch *scratch, const Scenario *scenario, const RunOptions *options);

/* The same for a run that the caller has made.  Only a replay needs the scratch database. */
extern void serial_judge(Scratch *scratch, Trace *trace, const RunOptions *options);
extern gboolean serial_wants_replay(const Trace *trace);

#endif

/*
 * serial.h
 *    Judges a run's cycles by their harm, and finds a serial order that is equivalent to it.
 */
#ifndef ISOLATE_REPLAY_SERIAL_H
#define ISOLATE_REPLAY_SERIAL_H

#include "run/run.h"

/*
 * Runs the schedule as written, checks it with verdict_check_run(), and fills in its serial
 * order.  The graph gives one if it has no cycle.  Otherwise serial orders are replayed.  If
 * one gives the same results and tables, the anomalies become notes.  If a guarded cycle's
 * stale value reached a write, and no order writes the same, its note becomes an anomaly.
 * The caller owns the trace.
 */
extern Trace *serial_run(Scratch *scratch, const Scenario *scenario, const RunOptions *options);

/* The same for a run that the caller has just made.  Only a replay needs the scratch database. */
extern void serial_judge(Scratch *scratch, Trace *trace, const RunOptions *options);
extern gboolean serial_wants_replay(const Trace *trace);

/* Does some serial order give the step the same error?  For a search, which has replays. */
extern gboolean serial_raises(Scratch *scratch, const Trace *trace, const TraceStep *step,
                              const RunOptions *options);

#endif

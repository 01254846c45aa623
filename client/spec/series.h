/*
 * series.h
 *    Runs all the permutations of a spec, one after another, on the same backends
 *    and in a database of their own that only the spec's teardown cleans.
 */
#ifndef ISOLATE_SPEC_SERIES_H
#define ISOLATE_SPEC_SERIES_H

#include "run/run.h"

/* Of a spec that lists no permutation, unless only its transcript is wanted. */
#define SERIES_MAX_ORDERS 500

/* The most traces that series_run() can give. */
extern guint series_length(const Scenario *scenario, const RunOptions *options);

/* Lends each judged trace to the handler.  A trace with an error is the last. */
extern gboolean series_run(const ServerOptions *server, const Scenario *scenario,
                           const RunOptions *options, TraceHandler handler, gpointer data,
                           GError **error);

#endif

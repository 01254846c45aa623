/*
 * permutation.h
 *    Runs one order of a spec's steps by isolationtester's rules.  Steps are sent
 *    strictly in that order: one whose session is blocked is waited for, not queued.
 */
#ifndef ISOLATE_SPEC_PERMUTATION_H
#define ISOLATE_SPEC_PERMUTATION_H

#include "run/run.h"
#include "spec/watch.h"

/*
 * Runs the set-ups, the moves and the teardowns, in the database and on the backends as
 * the last permutation left them.  Sets *sent to the number of moves that could be sent.
 * The caller owns the trace, which has not been judged.
 */
extern Trace *permutation_run(Scratch *scratch, const Scenario *scenario, const GArray *moves,
                              const RunOptions *options, const Watch *watch, guint *sent);

#endif

/*
 * During a search, recording what a step does besides reading and writing rows.
 * Whatever cannot be seen into is opaque, and conflicts with every other step.
 */
#ifndef ISOLATE_SEARCH_EFFECT_H
#define ISOLATE_SEARCH_EFFECT_H

#include "fmgr.h"
#include "nodes/nodes.h"

extern void effect_init(void);

/* The StepEffect bits of a call, leaving aside those of the SQL that it runs. */
extern uint32 effects_of_function(Oid function);

/*
 * Most effects are noted as an expression is prepared.  A built-in function for which the first
 * of these returns one must be wrapped, and the second be called just before it.
 */
extern uint32 effect_of_each_call(Oid function);
extern void effect_note_call(uint32 effect, FunctionCallInfo fcinfo);

/* For what only the caller can see. */
extern void effect_note(uint32 effects);

/* Does this node by itself read the transaction's time, though it calls no function? */
extern bool effect_is_start_time(const Node *node);

#endif

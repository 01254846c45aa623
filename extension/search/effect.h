/*
 * During a search, recording what a step does besides reading and writing rows.
 * Whatever cannot be seen into is opaque, and conflicts with every other step.
 */
#ifndef ISOLATE_SEARCH_EFFECT_H
#define ISOLATE_SEARCH_EFFECT_H

#include "nodes/nodes.h"

extern void effect_init(void);

/* The StepEffect bits of a call, leaving aside those of the SQL that it runs. */
extern uint32 effects_of_function(Oid function);

/* Does this node by itself read the transaction's time, though it calls no function? */
extern bool effect_is_start_time(const Node *node);

#endif

/*
 * Which utility statements and functions do something that the log of old rows cannot undo.
 */
#ifndef ISOLATE_RACE_LASTING_H
#define ISOLATE_RACE_LASTING_H

#include "nodes/nodes.h"

extern bool utility_is_lasting(Node *command);
extern bool function_is_lasting(Oid function);

#endif

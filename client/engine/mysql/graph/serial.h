/*
 * serial.h
 *    Runs the committed transactions one after another in the shadow.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_SERIAL_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_SERIAL_H

#include "engine/mysql/graph/history.h"

typedef enum Fit
{
    FIT_FOUND,
    FIT_NONE,
    FIT_UNKNOWN /* there were too many orders */
} Fit;

/*
 * Looks for an order of the nodes that gives every statement its answer and leaves the same
 * rows.  The order given is tried first, and the one found is left in its place.
 */
extern Fit serial_find_order(const History *history, int *nodes, int count);

#endif

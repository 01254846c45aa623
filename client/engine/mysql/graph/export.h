/*
 * export.h
 *    An analysed history, in the forms that the rest of the client takes from any engine.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_EXPORT_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_EXPORT_H

#include "engine/mysql/graph/history.h"

/* As ObserverOps.read_recording. */
extern void export_recording(const History *history, Recording *recording, gboolean brief);

/* A new string, as Iteration.anomalies. */
extern char *export_cycles(const History *history);

#endif

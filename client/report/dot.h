/*
 * dot.h
 *    A run's dependency graph, for Graphviz.
 */
#ifndef ISOLATE_REPORT_DOT_H
#define ISOLATE_REPORT_DOT_H

#include "run/trace.h"

/* Appends one digraph to the text. */
extern void dot_report(GString *text, const Trace *trace);

#endif

/*
 * isolationtester.h
 *    A permutation of a spec as PostgreSQL's isolationtester prints it, with its
 *    standard error mixed in, as in the expected files of an isolation suite.
 */
#ifndef ISOLATE_REPORT_ISOLATIONTESTER_H
#define ISOLATE_REPORT_ISOLATIONTESTER_H

#include "run/trace.h"

/* The trace must have a transcript.  The first of a spec brings the spec's heading. */
extern void isolationtester_report(GString *text, const Trace *trace);

#endif

/*
 * record_export.h
 *    The part of ops_record() that writes findings as scenarios, and replays each.
 */
#ifndef ISOLATE_OPS_RECORD_EXPORT_H
#define ISOLATE_OPS_RECORD_EXPORT_H

#include "ops/ops.h"
#include "record/result.h"

/*
 * Exports all but notes, collisions and accepted ones.  Each says how that went, and keeps
 * its replay if the options say to inspect.  With no directory, no file is written.
 * One that its replay refutes becomes a note, and has no file.
 */
extern void record_export(RecordResult *result, Connection *observer, const OpsOptions *options,
                          const char *directory);

/* Makes the same notes, with only the replays that this takes, and keeps nothing else of them. */
extern void record_refute(RecordResult *result, Connection *observer, const OpsOptions *options);

#endif

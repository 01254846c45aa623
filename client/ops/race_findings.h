/*
 * race_findings.h
 *    Does for a race what "record" does for a pattern: accepts it, exports it and replays it.
 */
#ifndef ISOLATE_OPS_RACE_FINDINGS_H
#define ISOLATE_OPS_RACE_FINDINGS_H

#include "ops/record.h"
#include "race/race.h"

/* It borrows everything. */
typedef struct Findings
{
    const OpsOptions *options;   /* for replaying exports */
    const RecordOptions *record; /* the accepted list, the export's directory, and redaction */
    GHashTable *accepted;        /* from record_options_prepare() */
    const Racer *racer;
    RaceResult *result;
} Findings;

/*
 * The data is a Findings.  The race has its fingerprint, and the database is as it was before
 * either request.  If the accepted list cannot be written, the race stays unaccepted and a note
 * says why.
 */
extern void findings_settle(Race *race, gpointer data);

#endif

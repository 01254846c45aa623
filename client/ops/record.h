/*
 * record.h
 *    Recording an application in its own database.
 */
#ifndef ISOLATE_OPS_RECORD_H
#define ISOLATE_OPS_RECORD_H

#include "ops/ops.h"
#include "record/filter.h"
#include "record/recorder.h"

typedef struct RecordOptions
{
    RecorderOptions recorder;
    const char *const *command; /* NULL or empty: record until an interrupt */
    gboolean quiet;             /* the command's output goes to standard error */
    Filter tables;
    Filter roles;
    gboolean redact;        /* leave out row values and literals */
    char *accepted_path;    /* may be NULL */
    gboolean accept_all;    /* add the new anomalies to that file */
    char *export_directory; /* for a scenario of each finding; may be NULL */
} RecordOptions;

/*
 * Records options->server.dbname, and leaves it as it was.  The other options serve to
 * replay exports.  The caller owns the result.  If only saving it or cleaning up
 * failed, they are returned along with the error.
 */
extern RecordResult *ops_record(const OpsOptions *options, const RecordOptions *record,
                                GError **error);

/* Checks them, and makes the export's directory.  Returns a new set of accepted fingerprints. */
extern GHashTable *record_options_prepare(const RecordOptions *record, GError **error);

/* Undoes what a killed recording left.  Sets *found if there was anything. */
extern gboolean ops_record_clean_up(const OpsOptions *options, gboolean *found, GError **error);

/* Whether any option is set that bears on a recording. */
extern gboolean record_options_any(const RecordOptions *record);

#endif

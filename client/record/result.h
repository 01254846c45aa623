/*
 * result.h
 *    What a recording of an application showed, grouped by the statements that
 *    raced.  Every report of it draws from this alone.
 *
 * A result owns all that it points to.  Lists hold strings unless they say otherwise.
 */
#ifndef ISOLATE_RECORD_RESULT_H
#define ISOLATE_RECORD_RESULT_H

#include "containers.h"
#include "engine/postgres/connection.h"
#include "status.h"

typedef enum PatternKind
{
    PATTERN_ANOMALY,
    PATTERN_NOTE,
    PATTERN_FAILURE, /* SQLSTATE 40001 */
    PATTERN_DEADLOCK,
    PATTERN_COLLISION, /* a constraint's error, which a concurrent write caused */
    PATTERN_KINDS
} PatternKind;

typedef struct Pattern
{
    /*
     * Its row of isolate.patterns.  To that are added its rows of isolate.pattern_statements, as
     * "statements", and of isolate.example_steps, as "steps", until record_result_redact().
     * It also has "by_session" and "database", and each statement a "folded" text.  One that stands
     * for a race has a "title", "new_rows" as setup.h says, and "made" as variables.h does.
     */
    json_t *row;
    const char *fingerprint; /* the same in every recording of this place in the code */
    PatternKind kind;
    gboolean accepted;
    gboolean grave;   /* an anomaly or a deadlock; or, under --strict, a note */
    gboolean refuted; /* it was an anomaly, until its replay made it a note */

    /* Both are NULL unless an export was tried.  It replays if there is no problem. */
    char *export_path;
    char *export_problem;
    char *export_remark; /* how a replay that shows it differs all the same; may be NULL */
    json_t *replay;      /* the export's run, for a page to draw; may be NULL */
} Pattern;

typedef struct RecordResult
{
    int server_major;
    gboolean redacted;
    gboolean strict;
    guint64 committed;
    guint64 aborted;
    GPtrArray *gaps;       /* why the recording is incomplete, a sentence each */
    GPtrArray *doubts;     /* why finding nothing would prove nothing, each with the next step */
    GPtrArray *databases;  /* the names of those that were merged into it */
    GPtrArray *unmatched;  /* the filters that match nothing, as gaps for filter_finish() */
    GPtrArray *strangers;  /* the sessions that lacked the library, by role and application */
    GPtrArray *patterns;   /* Pattern: the grave first, by kind, then the most frequent */
    json_t *outdated;      /* entries of the accepted list, as accepted.h says; may be NULL */
    guint filtered;        /* patterns that filters left out */
    char *command_failure; /* "exited with status 1"; NULL if it succeeded, or there was none */
} RecordResult;

extern RecordResult *record_result_new(void);
extern void record_result_free(RecordResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordResult, record_result_free)

/* Has the server analyse its recording, however long that takes. */
extern gboolean record_result_read(RecordResult *result, Connection *observer, GError **error);

/* If the result is to be redacted, drops the examples' steps, which only a replay needed. */
extern void record_result_redact(RecordResult *result);

/* A new array of objects: the rows of a query, as in "SELECT ... FROM <source>". */
extern json_t *record_read_rows(Connection *observer, const char *source, GError **error);

/* Adds the result of one database to the total, and takes its patterns. */
extern void record_result_merge(RecordResult *total, RecordResult *part, const char *database);

/* Puts the patterns back in their order. */
extern void record_result_sort(RecordResult *result);

/* Whether it has neither a gap nor a doubt. */
extern gboolean record_result_is_complete(const RecordResult *result);

/* A grave one that has not been accepted. */
extern gboolean pattern_fails(const Pattern *pattern);

/* A new string: "lost update (P4) on account". */
extern char *pattern_title(const Pattern *pattern);

extern Status record_result_status(const RecordResult *result);

#endif

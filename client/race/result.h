/*
 * result.h
 *    What came of racing requests.  Each struct owns all that it points to.
 */
#ifndef ISOLATE_RACE_RESULT_H
#define ISOLATE_RACE_RESULT_H

#include "containers.h"
#include "race/request.h"
#include "status.h"

/* Requests are raced in pairs.  Reports call them A and B. */
#define RACE_SIDES 2

typedef struct RaceStatement
{
    guint side;
    char *sql;
    char *parameters; /* "$1 = 'x', $2 = NULL"; NULL if it has none */
    char *sqlstate;   /* NULL unless it failed */
    gboolean waited;  /* for a lock of the other request's */
    gboolean matters; /* it is on the cycle */
} RaceStatement;

/* A row that a run added, removed or changed. */
typedef struct RaceChange
{
    char *table;
    char *before; /* "id=1, balance=100"; NULL if it is new */
    char *after;  /* of a changed row, only the columns that differ; NULL if it is gone */
} RaceChange;

/* One order, and its outcome. */
typedef struct RaceRun
{
    char *order; /* the token that --order takes */
    Response *responses[RACE_SIDES];
    gsize partings[RACE_SIDES]; /* where in its text each begins to differ from the other runs' */
    GPtrArray *statements;      /* RaceStatement, in the order in which they began */
    GPtrArray *changes;         /* RaceChange */
    char *check_failure;        /* what --check said, if it failed; else NULL */
} RaceRun;

typedef enum RaceKind
{
    RACE_OUTCOME,
    RACE_ERROR,
    RACE_DEADLOCK,
    RACE_CYCLE /* weaker: a value that differs in every run hides the outcome */
} RaceKind;

typedef struct Race
{
    RaceKind kind;
    char *requests[RACE_SIDES];       /* their names */
    RaceRun *run;                     /* the order that shows it */
    RaceRun *serial[RACE_SIDES];      /* A then B; B then A */
    json_t *expectations[RACE_SIDES]; /* of those two; see expectation.h */
    char *cycle;                      /* in words; NULL if none was found */
    gboolean only_wording;            /* the rows and statuses are a serial order's */

    char *fingerprint;        /* the same whenever these statements race so; see finding.h */
    char *routes[RACE_SIDES]; /* NULL unless the requests came through the proxy */
    guint count;              /* of the pairs that had this fingerprint */
    gboolean accepted;

    /* Both are NULL unless an export was tried.  It replays if there is no problem. */
    char *export_path;
    char *export_problem;
    json_t *replay; /* the export's run, for a page to draw; may be NULL */
} Race;

/* Of any number of pairs. */
typedef struct RaceResult
{
    GPtrArray *races;   /* Race: at most one for each pair */
    GPtrArray *gaps;    /* text: each cause for which a search proved nothing */
    GPtrArray *masked;  /* text: each place whose value differs in every run */
    GPtrArray *notes;   /* text */
    char *command;      /* that would race the same requests again; may be NULL */
    char *test_command; /* the end of that, which must follow any more options */
    guint pairs;
    guint runs; /* serial ones aside */
    guint serial_runs;
    char *command_failure; /* how the proxy's test command failed, or NULL */
} RaceResult;

extern RaceResult *race_result_new(void);
extern void race_result_free(RaceResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RaceResult, race_result_free)

/* Adds the text to one of the result's lists, unless it is there. */
extern void race_result_add(GPtrArray *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);

extern Status race_result_status(const RaceResult *result);
extern const char *race_kind_name(RaceKind kind);

extern RaceRun *race_run_new(void);
extern void race_run_free(RaceRun *run);
extern void race_free(Race *race);

#endif

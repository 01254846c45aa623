/*
 * store.h
 *    What the workbench keeps between starts, in one SQLite file: drafts, every
 *    revision of each saved scenario, a bin for deleted ones, and recent runs and jobs.
 *
 * Any thread may call.  A write is on disk when its call returns.  The caller
 * owns each result; rows are JSON objects, and times are seconds since 1970.
 */
#ifndef ISOLATE_STORE_STORE_H
#define ISOLATE_STORE_STORE_H

#include <glib.h>
#include <jansson.h>

#define STORE_MAX_RUNS 200
#define STORE_MAX_JOBS 50
#define STORE_SAVED "saved/" /* a saved scenario's id is this and its name */

typedef struct Store Store;

/*
 * The statements.  Each comment gives the parameters, then the columns of the rows.  A write
 * that changes something gives one item in place of rows: the number of the row last added.
 */
typedef enum Query
{
    QUERY_SAVED,      /* -> name, revision, text; the newest of each name that is not in the bin */
    QUERY_NEWEST,     /* name -> text, deleted */
    QUERY_TEXT_THEN,  /* scenario, time -> text */
    QUERY_REVISIONS,  /* name -> revision, time, text; newest first */
    QUERY_SAVE,       /* name, text; nothing if that is the newest text already */
    QUERY_CREATE,     /* name, text; nothing if the name is taken */
    QUERY_BIN,        /* -> name, revisions; the last deleted first */
    QUERY_DELETE,     /* name; to the bin, which a save takes it out of; nothing if unknown */
    QUERY_UNDELETE,   /* name; nothing if it is not in the bin */
    QUERY_PURGE,      /* name; with its revisions and draft; nothing if it is not in the bin */
    QUERY_DRAFTED,    /* -> scenario, time */
    QUERY_DRAFTS,     /* scenario -> editor, time, text; newest first */
    QUERY_KEEP_DRAFT, /* scenario, editor, text */
    QUERY_DROP_DRAFT, /* scenario, editor, text; that editor's, and any with that text */
    QUERY_JOBS,       /* -> job, summary; newest first */
    QUERY_JOB,        /* job -> record */
    QUERY_KEEP_JOB,   /* job or null, summary, record; the oldest past the limit is dropped */
    QUERY_RUNS,       /* -> run, time, summary; newest first */
    QUERY_RUN,        /* run -> time, result */
    QUERY_ADD_RUN     /* summary, result; the oldest past the limit is dropped */
} Query;

/* With NULL, the file in the user's data directory. */
extern Store *store_open(const char *path, GError **error);
extern void store_close(Store *store);
extern const char *store_path(const Store *store);

/* Takes over the array of parameters, and returns the array of rows. */
extern json_t *store_query(Store *store, Query query, json_t *parameters, GError **error);

#endif

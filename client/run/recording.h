/*
 * recording.h
 *    The extension's views, copied into C.  The client draws no conclusion of
 *    its own from them; extension/api says what each column means.
 *
 * Columns that hold an xid, a pid or a tid are left on the server, so that no
 * report can differ from one run to the next on their account.
 */
#ifndef ISOLATE_RUN_RECORDING_H
#define ISOLATE_RUN_RECORDING_H

#include "engine/postgres/connection.h"

/* A null int or gboolean.  Null text is NULL, and a null list is empty. */
#define NONE (-1)

typedef struct Summary
{
    gboolean complete;
    GPtrArray *gaps;
} Summary;

typedef struct Transaction
{
    char *name;
    char *session;
    char *status;
    char *isolation;
    char *sqlstate;
    int first_step;
    int last_step;
    int commit_position;
    int serial_position;
} Transaction;

typedef struct Statement
{
    int id;
    char *transaction;
    int step;
    int parent;
    char *cause;
    char *sql;
    int snapshot_step;
    GPtrArray *sees;
} Statement;

typedef struct Read
{
    int statement;
    char *transaction;
    int step;
    char *table;
    char *plan;
    char *predicate;
    GPtrArray *columns;
    gboolean certain;
    int rows_returned;
} Read;

typedef struct Version
{
    int row;
    char *table;
    char *key;
    int version;
    int previous;
    char *operation;
    char *transaction;
    int step;
    char *state;
    GPtrArray *columns;
    GPtrArray *values;
    GPtrArray *changed;
    int undone_step;
} Version;

typedef struct Visibility
{
    int statement;
    char *transaction;
    int step;
    int row;
    int version;
    gboolean seen;
    char *reason;
} Visibility;

typedef struct Edge
{
    int id;
    char *from;
    char *to;
    char *kind;
    gboolean predicate;
    gboolean certain;
    gboolean guarded;
    gboolean provisional;
    int row;
    char *table;
    char *key;
    int from_step;
    int to_step;
    int step;
    char *explanation;
} Edge;

/* An anomaly or a note. */
typedef struct Finding
{
    char *code;
    char *name;
    gboolean certain;
    GPtrArray *cycle;
    GPtrArray *edges; /* their ids, as by GINT_TO_POINTER() */
    char *table;
    char *key;
    int step;
    char *explanation;
} Finding;

/* A serialization failure. */
typedef struct Failure
{
    char *transaction;
    int step;
    char *kind;
    GPtrArray *transactions;
    char *pivot;
    gboolean needed;
    char *lock_granularity;
    char *plan;
    char *explanation;
} Failure;

/* Each member is an array of the struct that it is named for.  Owns all that it points to. */
typedef struct Recording
{
    GPtrArray *summary; /* one, or none if nothing was read */
    GPtrArray *transactions;
    GPtrArray *statements;
    GPtrArray *reads;
    GPtrArray *versions; /* by row, then version */
    GPtrArray *visibility;
    GPtrArray *edges;
    GPtrArray *anomalies;
    GPtrArray *notes;
    GPtrArray *failures;
} Recording;

typedef enum FieldType
{
    FIELD_INT,
    FIELD_BOOLEAN,
    FIELD_TEXT,
    FIELD_TEXTS,
    FIELD_INTS
} FieldType;

/* A member of one of the structs above.  Lists of these end with a NULL name. */
typedef struct Field
{
    const char *name; /* in C and in JSON */
    FieldType type;
    gsize offset;
    const char *column; /* in the view */
} Field;

/* A member of Recording. */
typedef struct View
{
    const char *name; /* in C and in JSON */
    gsize offset;
    const char *source; /* what follows FROM */
    const Field *fields;
    gsize size;
    const char *if_brief; /* what then follows FROM; NULL if it is the same */
} View;

/* The first is the summary.  Ends with a NULL name. */
extern const View recording_views[];

extern Recording *recording_new(void);
extern void recording_free(Recording *recording);

/*
 * Fills an empty recording from the views.  A brief one has only the summary, the
 * transactions and the findings, and the edges if an anomaly is uncertain.
 */
extern gboolean recording_read(Recording *recording, Connection *observer, gboolean brief,
                               GError **error);

extern GPtrArray *recording_rows(const Recording *recording, const View *view);
extern gboolean recording_is_complete(const Recording *recording);

/* A new set of the ids of the edges on the cycles of these findings. */
extern GHashTable *findings_edges(const GPtrArray *findings);

extern gboolean transaction_committed(const Transaction *transaction);

#endif

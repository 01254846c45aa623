/*
 * recording.h
 *    What an engine recorded of a run, and the locks that it saw.  The client draws no
 *    conclusion of its own from these rows; extension/api says what each member means.
 *
 * A recording holds no xid, pid or tid, so that no report can differ from one run
 * to the next on their account.
 */
#ifndef ISOLATE_ENGINE_RECORDING_H
#define ISOLATE_ENGINE_RECORDING_H

#include <glib.h>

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

/* Row locks named for each transaction; the rest are counted. */
#define MAX_ROW_LOCKS 100

/* A lock or a request for one. */
typedef struct Lock
{
    int id; /* from 1 */
    char *session;
    char *transaction;
    char *kind;
    char *granularity;
    char *table;
    char *key;
    int row;
    char *target;
    char *mode;
    gboolean granted;
    int step; /* that took it, or asks for it */
    char *sentence;

    /* These hold only for the reading that it came in. */
    int queue_position;
    GPtrArray *blocked_by; /* ids, as by GINT_TO_POINTER() */
    int pid;
} Lock;

typedef struct Plan
{
    int statement;
    int step;
    gboolean nested;
    char *text;
} Plan;

/* The caller gives the arrays, and the engine adds to them. */
typedef struct LockReading
{
    guint known_deadlocks;
    GPtrArray *deadlocks; /* Lock, of each later one; the ids start from 1 in each */
    GPtrArray *locks;
    GPtrArray *plans; /* those after its last */
} LockReading;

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
} Field;

#define FIELD_IS_LIST(field) ((field)->type == FIELD_TEXTS || (field)->type == FIELD_INTS)

/* A kind of row, and its member of Recording if it has one. */
typedef struct View
{
    const char *name; /* in C and in JSON */
    gsize offset;
    const Field *fields;
    gsize size;
} View;

/* The first is the summary.  Ends with a NULL name. */
extern const View recording_views[];
extern const View lock_view;
extern const View plan_view;

/* Frees the array with its rows, any of which may be NULL. */
extern void view_free_rows(const View *view, GPtrArray *rows);

extern Recording *recording_new(void);
extern void recording_free(Recording *recording);

extern GPtrArray *recording_rows(const Recording *recording, const View *view);
extern gboolean recording_is_complete(const Recording *recording);

/* A new set of the ids of the edges on the cycles of these findings. */
extern GHashTable *findings_edges(const GPtrArray *findings);

extern gboolean transaction_committed(const Transaction *transaction);

#endif

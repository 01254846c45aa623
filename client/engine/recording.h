/*
 * recording.h
 *    What an engine recorded of a run, and the locks that it saw.  The client draws no
 *    conclusion of its own from these rows.
 *
 * A recording holds no xid, pid or tid, so that no report can differ from one run
 * to the next on their account.
 */
#ifndef ISOLATE_ENGINE_RECORDING_H
#define ISOLATE_ENGINE_RECORDING_H

#include <glib.h>
#include <jansson.h>

/* A null int or gboolean.  Null text is NULL, and a null list is empty. */
#define NONE (-1)

/* What a member of each type is in C. */
#define MEMBER_INT int
#define MEMBER_BOOLEAN gboolean
#define MEMBER_TEXT char *
#define MEMBER_TEXTS GPtrArray *
#define MEMBER_INTS GPtrArray * /* as by GINT_TO_POINTER() */

/* clang-format off */
#define FIELD(row, type, name) MEMBER_##type name;
#define OWN(type, name) MEMBER_##type name;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a name and a list */
#define ROW(row, members) typedef struct row { members } row;
/* clang-format on */
#include "engine/rows.h"
#undef FIELD
#undef OWN
#undef ROW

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

/* The caller gives the arrays, and the engine adds to them. */
typedef struct LockReading
{
    guint known_deadlocks;
    GPtrArray *deadlocks; /* Lock, of each later one; the ids start from 1 in each */
    GPtrArray *locks;
    GPtrArray *plans; /* those after its last */
    json_t *indexes;  /* of tables with locks along one, each as the report's schema has an Index */
    const struct Sessions *sessions;
} LockReading;

typedef enum FieldType
{
    FIELD_INT,
    FIELD_BOOLEAN,
    FIELD_TEXT,
    FIELD_TEXTS,
    FIELD_INTS
} FieldType;

/* A member of a row.  Lists of these end with a NULL name. */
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

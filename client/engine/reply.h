/*
 * reply.h
 *    What the server answered to one message.  A reply owns its results,
 *    and all their text is valid UTF-8.
 */
#ifndef ISOLATE_ENGINE_REPLY_H
#define ISOLATE_ENGINE_REPLY_H

#include <glib.h>

/* The outcome of one statement that succeeded. */
typedef struct Result
{
    char *tag;          /* "UPDATE 1" */
    GPtrArray *columns; /* names */
    GArray *types;      /* their oids, as guint */
    GPtrArray *rows;    /* each a GPtrArray of text or NULL; the first ones, if there is a limit */
    guint64 row_count;  /* of all rows, kept or not */
    guint64 digest;     /* of those not kept, whatever their order */
    GString *packed;    /* those, for result_next_row(); NULL if there are none or too many */

    /* Set only in a step's result of several rows. */
    gboolean ordered;     /* its statement asks for an order */
    gboolean order_tells; /* it may have been sorted by something that its rows do not show */
} Result;

typedef struct Table
{
    char *name;
    Result *contents;
    guint id; /* which outlasts a change of name */
} Table;

/* What an error means to the client, whatever the engine's code for it.  These are bits. */
typedef enum ErrorKind
{
    ERROR_SERIALIZATION = 1 << 0,
    ERROR_DEADLOCK = 1 << 1,
    ERROR_LOCK_TIMEOUT = 1 << 2,
    ERROR_STATEMENT_TIMEOUT = 1 << 3,
    ERROR_AFTER_FAILURE = 1 << 4, /* the transaction had already failed */
    ERROR_BAD_SQL = 1 << 5,       /* its syntax, a name, or a right; may come with the next three */
    ERROR_NO_SUCH_TABLE = 1 << 6,
    ERROR_NO_PRIVILEGE = 1 << 7,
    ERROR_OTHER_DATABASE = 1 << 8,
    ERROR_TIMEOUT = ERROR_LOCK_TIMEOUT | ERROR_STATEMENT_TIMEOUT,
    ERROR_TRANSIENT = ERROR_SERIALIZATION | ERROR_DEADLOCK /* the transaction may be tried again */
} ErrorKind;

typedef struct Reply
{
    GPtrArray *results; /* Result */
    GPtrArray *notices; /* "WARNING: ..." */
    GPtrArray *flows;   /* in a search, the words of each FLOWS_NOTICE; else NULL */
    GPtrArray *log; /* the LOG messages that the backend sent meanwhile; they hold pids and times */
    guint log_until_wait; /* how many had come when it first settled down to wait for a lock */
    char *sqlstate;       /* of the error that ended it, or NULL */
    guint error_number;   /* 0 with no error, or if the engine does not number them */
    ErrorKind error_kind; /* 0 with no error, or one of no such kind */
    char *severity;       /* "ERROR" or "FATAL" */
    char *message;
    char *full_error; /* all of it, as the client library words it */
    char *loss;       /* what that said if the connection was then lost; see Connection.listener */
    char *detail;     /* may be NULL */
    char *hint;       /* may be NULL */
    int position;     /* of the error in the SQL, in characters from 1; or 0 */
    gboolean wanted_input; /* it ran COPY FROM STDIN, which was refused */
} Reply;

/* A new array that owns its Tables. */
extern GPtrArray *tables_new(void);

extern Result *result_new(void);
extern void result_free(Result *result);

/* Takes over the row, and keeps it if there are fewer than limit. */
extern void result_add_row(Result *result, GPtrArray *row, guint limit);
extern const char *result_value(const Result *result, guint row, guint column);

/* Goes through the kept rows, and then the packed ones.  Only "result" is set at first. */
typedef struct RowCursor
{
    const Result *result;
    guint64 count; /* of the rows that it has given */
    gsize offset;
    const char **cells;
} RowCursor;

/* The cells of the next row, which last until the next call; NULL at the end. */
extern const char *const *result_next_row(RowCursor *cursor);
extern void row_cursor_clear(RowCursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RowCursor, row_cursor_clear)

/* The rows that it returned or changed. */
extern guint64 result_count(const Result *result);

/* Fold a number, or text that may be NULL, into a digest. */
extern guint64 digest_mix(guint64 digest, guint64 value);
extern guint64 digest_text(guint64 digest, const char *text);

/* Of all its rows, whatever their order. */
extern guint64 result_digest(const Result *result);

/* The same tag and the same rows, in any order. */
extern gboolean result_equal(const Result *a, const Result *b);

/* The table that libpq prints.  Appends nothing for a result without columns. */
extern void result_append_aligned(GString *text, const Result *result);

extern Reply *reply_new(void);
extern void reply_free(Reply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reply, reply_free)

/* What a claim calls its error: the number if it has one, else the SQLSTATE; or NULL. */
extern const char *reply_code(const Reply *reply);

/* The last statement's result, or NULL after an error. */
extern const Result *reply_result(const Reply *reply);

/* The same error and equal results. */
extern gboolean reply_equal(const Reply *a, const Reply *b);

#endif

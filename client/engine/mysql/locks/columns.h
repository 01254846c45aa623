/*
 * columns.h
 *    A key's values.  A lock has them as InnoDB stores them, and a row as SQL gives them; both
 *    are brought to one text, so that a lock can be found among the rows.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_COLUMNS_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_COLUMNS_H

#include "engine/mysql/locks/census.h"

/* Ends a value of which the server gave only the start. */
#define CUT_VALUE "..."

typedef enum Storage
{
    STORED_OPAQUE, /* its bytes are shown, and cannot be put in order */
    STORED_INTEGER,
    STORED_BITS,
    STORED_DECIMAL,
    STORED_FLOAT,
    STORED_DOUBLE,
    STORED_YEAR,
    STORED_DATE,
    STORED_TIME,
    STORED_DATETIME,
    STORED_TIMESTAMP,
    STORED_ENUM,
    STORED_CHAR,
    STORED_TEXT,
    STORED_BYTES
} Storage;

typedef struct IndexColumn
{
    char *name;
    Storage storage;
    gboolean is_unsigned;
    int precision;
    int scale; /* or the digits of a second */
    char *charset;
    char *collation;
    GPtrArray *labels; /* of an enum */
} IndexColumn;

/* The columns of information_schema.columns from which column_new() makes one. */
#define COLUMN_FACTS                                                                               \
    "column_name, data_type, column_type, numeric_precision,"                                      \
    " coalesce(numeric_scale, datetime_precision), character_set_name, collation_name"

extern IndexColumn *column_new(char *const *facts);
extern void column_free(gpointer data);

/* These return new text, or NULL for NULL.  With no column, the field is shown as it is. */
extern char *column_decode(const IndexColumn *column, const KeyField *field);
extern char *column_from_row(const IndexColumn *column, const char *selected, int prefix);

/* Appends what to select for column_from_row(), in a session whose time zone is UTC. */
extern void column_append_selection(GString *sql, const IndexColumn *column);

/* Appends an expression that sorts as the value does in an index. */
extern void column_append_sortable(GString *sql, const IndexColumn *column, const char *value);

#endif

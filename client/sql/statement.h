/*
 * statement.h
 *    What kind of statement a piece of SQL is.  The first few tokens settle that, so
 *    no server is needed, and comments, quotes and letter case cannot mislead.
 *
 * A statement's structure comes from the server's parser (see Result.ordered), and
 * what it calls from the server's account of running it (see Trace.effects).
 */
#ifndef ISOLATE_SQL_STATEMENT_H
#define ISOLATE_SQL_STATEMENT_H

#include <glib.h>

/* Each is a bit, so that a set of kinds fits in a guint. */
typedef enum StatementKind
{
    STATEMENT_OTHER = 1 << 0, /* it may do anything */
    STATEMENT_QUERY = 1 << 1, /* SELECT, VALUES, TABLE or WITH, any of which may write too */
    STATEMENT_WRITE = 1 << 2, /* INSERT, UPDATE, DELETE or MERGE */
    STATEMENT_BEGIN = 1 << 3,
    STATEMENT_COMMIT = 1 << 4,
    STATEMENT_ROLLBACK = 1 << 5,
    STATEMENT_PREPARE = 1 << 6,        /* PREPARE TRANSACTION */
    STATEMENT_COMMIT_CHAIN = 1 << 7,   /* ends a transaction, and begins the next */
    STATEMENT_ROLLBACK_CHAIN = 1 << 8, /* likewise */
    STATEMENT_SAVEPOINT = 1 << 9,
    STATEMENT_RELEASE = 1 << 10,
    STATEMENT_ROLLBACK_TO = 1 << 11,
    STATEMENT_SET_TRANSACTION = 1 << 12, /* its level or its mode */
    STATEMENT_SET = 1 << 13              /* anything else */
} StatementKind;

#define STATEMENT_CHAINS (STATEMENT_COMMIT_CHAIN | STATEMENT_ROLLBACK_CHAIN)

/* Those that leave their session outside a transaction. */
#define STATEMENT_ENDS (STATEMENT_COMMIT | STATEMENT_ROLLBACK | STATEMENT_PREPARE)

/* A new array of the statements' texts.  Text that cannot be split is one statement. */
extern GPtrArray *statement_split(const char *sql);

/* The kind of its first statement, the set of the kinds of all, and the kind of its last. */
extern StatementKind statement_kind(const char *sql);
extern guint statement_kinds(const char *sql);
extern StatementKind statement_last_kind(const char *sql);

#endif

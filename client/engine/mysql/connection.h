/*
 * connection.h
 *    A connection to MySQL or MariaDB, through libmariadb's non-blocking calls.
 *
 * A message goes to the server a statement at a time, and an error skips the rest.  SQL of
 * the client's own is sent with connection_query(), as for any engine.  While a connection is
 * idle, its handle may be given to libmariadb's blocking calls too.
 *
 * An UPDATE's tag counts the rows that it matched, as most drivers do.
 */
#ifndef ISOLATE_ENGINE_MYSQL_CONNECTION_H
#define ISOLATE_ENGINE_MYSQL_CONNECTION_H

#include <mysql.h>

#include "engine/connection.h"
#include "scenario/vocabulary.h"

/* Of a binary column.  A value that is not printable text is written as 0x0A1B. */
#define MY_TYPE_BYTES 17

/* Where a server is, and who logs in.  Owns its strings, any of which may be NULL. */
typedef struct MyAddress
{
    char *host;
    guint port;
    char *socket;
    char *user;
    char *password;
    char *authority; /* a file of certificates, by which the server's is verified */
} MyAddress;

typedef enum MyStage
{
    MY_IDLE,
    MY_QUERY,
    MY_FETCH,
    MY_NEXT_RESULT,
    MY_RENEW /* after an error, asking whether a transaction is still open */
} MyStage;

typedef struct MyConnection MyConnection;

/* Is told of each statement of a session, as it is sent and when its reply is whole. */
typedef struct MyWitness
{
    void (*sent)(gpointer data, const MyConnection *connection);
    void (*replied)(gpointer data, const MyConnection *connection, const Reply *reply);
    gpointer data;
} MyWitness;

struct MyConnection
{
    Connection base; /* its pid is CONNECTION_ID() */
    MYSQL *mysql;    /* NULL once it has been closed */
    char *session;   /* NULL if it is no session */
    Level level;     /* as it logged in */
    const MyWitness *witness;
    GPtrArray *xids;     /* of the XA transactions that it has prepared, as they were written */
    GPtrArray *settings; /* the SQL of each that it was given since its last reset */

    /* The message in hand. */
    int step;
    int unit;
    guint row_limit;
    char *pauses;
    GPtrArray *statements; /* their texts, with the values written in */
    guint next;            /* the index of the one to be sent next */
    const char *sql;       /* the one that was sent last */
    Reply *answer;         /* to that one, until it is whole */
    struct MyWire *wire;   /* NULL unless it is traced */
    MyStage stage;
    int awaited;     /* MYSQL_WAIT_READ and the like; 0 if the stage's call is yet to start */
    MYSQL_RES *rows; /* that are arriving */

    gboolean has_booleans; /* a first column that holds truth values reads "t" or "f" */
    gboolean is_owner;     /* so it runs the scenario's SQL, and its effects are kept */
    gboolean needs_login;  /* it has yet to be given its database and level */
    gboolean uninterruptible;
};

#define MY(connection) ((MyConnection *) (connection))

extern const ConnectionOps mysql_connection;

extern Connection *my_connection_new(void);
extern void my_connection_free(Connection *base);

/* Waits until it is made.  The database may be NULL. */
extern gboolean my_connection_connect(Connection *connection, const MyAddress *address,
                                      const char *database, GError **error);

/* Both at once. */
extern Connection *my_connection_open(const MyAddress *address, const char *database,
                                      GError **error);

/* Hangs up, even in the middle of a statement, which the server may not notice. */
extern void my_connection_close(Connection *base);

/* Sends the next statement of a step, for a connection that is held or paused. */
extern gboolean my_connection_proceed(Connection *connection, GError **error);

/* Whether the server had a transaction open when it last answered, even in mid-step. */
extern gboolean my_connection_in_transaction(const MyConnection *connection);

/* New strings: a literal, which is NULL for NULL; and a name between backticks. */
extern char *my_quote(const Connection *connection, const char *text);
extern char *my_quote_name(const char *name);

#endif

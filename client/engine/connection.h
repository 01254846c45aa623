/*
 * connection.h
 *    A connection to a server of any engine, whose own struct begins with this one.
 *    Nothing here waits without a deadline, and an interrupt ends any wait.
 *
 * Deadlines are times of g_get_monotonic_time().  The caller owns each Reply returned.
 */
#ifndef ISOLATE_ENGINE_CONNECTION_H
#define ISOLATE_ENGINE_CONNECTION_H

#include "engine/reply.h"
#include "scenario/point.h"

#define ALL_ROWS G_MAXUINT

typedef struct Connection Connection;

typedef struct Message
{
    const char *sql;
    guint row_limit;             /* the rows kept of each result */
    const GPtrArray *parameters; /* Value, or NULL; with any, the SQL must be one statement */
    int step;                    /* its number in the recording; with 0, nothing is added to it */
    int unit;                    /* the first step of the unit to which it is tied, or 0 */
    gboolean traced;             /* keep the protocol's messages */
    const char *pauses;          /* the names of the points at which the step is to; or NULL */
} Message;

/* What the server has said about lock waits during the current message. */
typedef struct LockNews
{
    gboolean checked;    /* it waits, and has been through its deadlock check */
    gboolean deadlocked; /* it met a deadlock, hard or soft */
    gboolean waited;     /* it was seen to wait, for a time that may be over */
    guint grants;        /* waits that have ended */
    guint count;         /* of all such messages */
} LockNews;

typedef struct Notification
{
    int sender; /* a pid */
    char *channel;
    char *payload;
} Notification;

typedef struct ConnectionOps
{
    gboolean (*send)(Connection *connection, const Message *message, GError **error);

    /* Takes in whatever has arrived, without waiting.  Fails if the connection is lost. */
    gboolean (*receive)(Connection *connection, GError **error);

    /* Waits until one of the connections has input, or until the deadline. */
    gboolean (*poll)(Connection *const *connections, guint count, gint64 deadline, GError **error);

    /*
     * Prepares a statement, unless this very string has been.  The string must last
     * while the connection is used, and no reset may come before a use of it.
     */
    gboolean (*prepare)(Connection *connection, const char *sql, int step, GError **error);

    /* Sends such strings as one message, in which an error skips the rest.  All rows are held. */
    gboolean (*send_prepared)(Connection *connection, const GPtrArray *statements, guint row_limit,
                              GError **error);

    /* Takes the next that has reached an idle connection.  The caller frees its strings. */
    gboolean (*next_notification)(Connection *connection, Notification *notification);
} ConnectionOps;

struct Connection
{
    const ConnectionOps *ops;
    int pid;                 /* the server's number for it */
    gboolean busy;           /* the reply to the last message is still incomplete */
    gboolean in_transaction; /* never while it is busy */
    guint effects;           /* StepEffect bits: what its SQL has used, since it was last reset */
    LockNews news;
    gboolean held;       /* between two statements of a step, until the others are at rest */
    Point paused;        /* where it has stopped, though still busy */
    Reply *reply;        /* to the last message; the caller may take it once it is whole */
    GPtrArray *protocol; /* likewise, if the message was traced */

    /*
     * The caller may set this, to be lent each notice with the number of results and errors
     * before it.  A backend that then exits with an error ends its reply, and is no failure.
     */
    void (*listener)(gpointer data, const char *text, guint position);
    gpointer listener_data;
};

static inline gint64
seconds_from_now(double seconds)
{
    return g_get_monotonic_time() + (gint64) (seconds * G_TIME_SPAN_SECOND);
}

/* Receives until the reply is whole or the deadline has passed. */
extern gboolean connection_await(Connection *connection, gint64 deadline, GError **error);

/* Waits for the reply to SQL of the client's own, for which an error or a long silence fails. */
extern Reply *connection_collect(Connection *connection, GError **error);

/* Sends such SQL, and collects the reply. */
extern Reply *connection_query(Connection *connection, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
extern gboolean connection_execute(Connection *connection, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif

/*
 * Making an application's requests take turns, by holding the replies to their statements.
 * race/touch.c says when a statement begins, and fills in what it has done.
 */
#ifndef ISOLATE_RACE_HOLD_H
#define ISOLATE_RACE_HOLD_H

#include "access/xact.h"
#include "nodes/params.h"

#include "compat.h"
#include "race/board.h"
#include "race/sequence.h"

#define MAX_SQL 8192

/* What the backend is serving, up to its ReadyForQuery. */
typedef struct Message
{
    const Board *board; /* on which it began; NULL if there is no message */
    int latest;         /* where its latest statement starts in "sql" */
    bool is_real;
    bool is_probed;
    bool is_passed; /* its statement is a poller's */
    bool is_simple; /* it came as a Query, so ReadyForQuery is sure to follow */
    bool keeps_error;
    bool has_worked; /* since it last paused after a statement */
    int scans;       /* of users' tables, aside from those for foreign keys */
    int rows;        /* that it has locked or written, likewise */
    int deadlock_timeout;
    bool is_impatient;
    char sql[MAX_SQL];
    char parameters[MAX_SQL];
} Message;

typedef struct TransactionNotes
{
    bool is_foreign; /* it did something while no request had the turn */
    bool polls;      /* its latest statement that used a table was a poller's */
    bool is_probed;
    bool has_lock; /* that takes no transaction id */
    bool may_draw;
    Drawer drawer;
    Author author; /* of its latest write that was logged */
} TransactionNotes;

extern Message message;
extern Entry entry; /* the message's */
extern TransactionNotes transaction;

static inline Slot *
own_slot(void)
{
    return &board->slots[GetNumberFromPGProc(MyProc)];
}

static inline bool
is_open(void)
{
    return board && message.board == board;
}

static inline bool
is_raced(void)
{
    return is_open() && entry.side != NO_SIDE;
}

static inline bool
transaction_has_effect(void)
{
    return transaction.has_lock || TransactionIdIsValid(GetTopTransactionIdIfAny());
}

/* To be called once in a backend, before the others. */
extern void hold_intercept(void);

extern void begin_message(const char *sql);

/* To be called when the message uses a table.  That ends what its transaction took for polling. */
extern void claim_message(void);

/* Returns whether the statement is followed.  A pipeline has several in one message. */
extern bool follow_statement(ParamListInfo parameters);

/* To be asked when the message first does anything that matters. */
extern bool is_from_stranger(void);

#endif

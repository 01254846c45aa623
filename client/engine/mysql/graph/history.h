/*
 * history.h
 *    A run as transactions, statements and each row's chain of versions, and then its edges
 *    and findings.  It is made anew from the journal for each reading.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_HISTORY_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_HISTORY_H

#include "common/cycle.h"
#include "common/guard.h"
#include "engine/mysql/graph/journal.h"
#include "engine/mysql/graph/shadow.h"

/* As a horizon, these see every commit; and everything that has not been rolled back. */
#define HORIZON_LATEST (G_MAXINT - 1)
#define HORIZON_DIRTY G_MAXINT

typedef struct Action Action;

/* A transaction. */
typedef struct Txn
{
    int id; /* from 0 */
    const char *name;
    const Speaker *session;
    Level level;
    GPtrArray *actions;
    struct Txn *head; /* the first of its unit, whose id is its node in the graph */
    gboolean wrote;
    guint ended;         /* the interval, from 1; 0 while it is open */
    int commit_position; /* from 1; 0 unless it committed */
    int serial_position; /* likewise */
    const char *sqlstate;
    const Action *snapshot; /* the statement that took it, if it has one for good */
} Txn;

/* A statement. */
struct Action
{
    const Entry *entry;
    Txn *txn;   /* NULL if it was in none */
    guint sent; /* the interval, from 1 */
    guint ended;
    int commits_when_sent;
    int horizon; /* the last commit that it saw, or HORIZON_DIRTY */
    gboolean locks;
    gboolean mixed;            /* its view was not the usual one */
    gboolean overwrote_unseen; /* it read one version of a row and replaced another, as a procedure
                                  can */
    const Action *savepoint;   /* to which it rolled back */

    /* If it read rows, and was followed: */
    const Effect *effect;
    Trial trial;
    GPtrArray *seen;    /* a Change for each row, by its index; see action_saw() */
    GPtrArray *skipped; /* Row */
    State *state;       /* the images of those */
    GPtrArray *changes;
};

/* A version.  NULL stands for the row as the set-up left it. */
typedef struct Change
{
    Row *row;
    const Image *image;
    const struct Change *previous;
    Action *action;
    int number;           /* from 1 */
    const Action *undoer; /* the ROLLBACK TO, or its own statement when that failed */

    /*
     * A partial version was seen while its statement was blocked.  Who wrote it is a guess
     * until a statement ends with the same write, and so makes the version that it becomes.
     */
    gboolean partial;
    struct Change *becomes;
} Change;

/* All that a transaction kept of its writes to a row, or would have kept. */
typedef struct Write
{
    Row *row;
    Txn *txn;
    const Change *first;
    const Change *last;
} Write;

typedef struct Chain
{
    Row *row;
    int id; /* from 1 */
    GPtrArray *changes;
    GPtrArray *writes;
} Chain;

typedef struct Dependency
{
    Arc arc; /* first, so that an Arc is its Dependency */
    int id;
    Txn *from;
    Txn *to;
    const Write *write;   /* the later one, in a ww edge */
    const Write *earlier; /* ww only */
    const Action *reader; /* wr and rw only */
    gboolean provisional;

    GuardKind guard;
    const Action *turned_away;
    const Action *read_again;
} Dependency;

/* A finding. */
typedef struct Suspect
{
    Code code;
    gboolean certain;
    gboolean guarded;
    gboolean by_session;
    const Txn *closer;
    GPtrArray *edges;

    /* For G1a, G1b and OTV: */
    const Action *reader;
    const Change *change;
} Suspect;

typedef struct History
{
    Arena *arena;
    const Journal *journal;
    Store *store;
    Shadow *shadow;
    const char *gap; /* no row is followed past it */
    GPtrArray *txns;
    GPtrArray *committed; /* in that order */
    GPtrArray *actions;   /* by their entries' indexes */
    GPtrArray *chains;    /* of the rows that were written, in that order */
    GPtrArray *chain_of;  /* by row */
    GPtrArray *edges;
    GPtrArray *dirty_reads; /* Suspect: each that saw what was not kept */
    GPtrArray *findings;
} History;

extern History *history_new(const Journal *journal, Store *store, Shadow *shadow);
extern void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* The first one stays. */
extern void history_gap(History *history, const Action *action, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* NULL if the row has no versions. */
extern Chain *history_chain(const History *history, const Row *row);

extern Change *history_add_change(History *history, Action *action, Row *row, const Image *image);

/* The version within the horizon, or the transaction's own, which may be NULL. */
extern const Change *chain_at(const Chain *chain, const Txn *txn, int horizon);

/* The newest that has not been rolled back, but for partial ones. */
extern const Change *chain_newest(const Chain *chain);

/* How many of its writes had begun by that version. */
extern guint chain_position(const Chain *chain, const Change *change);

extern gboolean change_is_dead(const Change *change);

/* It matched the row and changed nothing, so InnoDB made no version. */
extern gboolean change_is_touch(const Change *change);

static inline const Image *
image_of(const Row *row, const Change *change)
{
    return change != NULL ? change->image : row->initial;
}

static inline const Image *
write_before(const Write *write)
{
    return image_of(write->row, write->first->previous);
}

static inline gboolean
txn_committed(const Txn *txn)
{
    return txn->commit_position > 0;
}

static inline const Action *
txn_last(const Txn *txn)
{
    return txn->actions->pdata[txn->actions->len - 1];
}

/* Whether it may have read the row. */
extern gboolean action_covers(const Action *action, const Row *row);
extern const Change *action_saw(const Action *action, const Row *row);

/* What it would have done, had it met this image of the row instead. */
extern const Effect *action_with(const History *history, const Action *action, const Row *row,
                                 const Image *image);

/* Would that have made a difference?  What it then wrote to the row itself is left to ww edges,
 * unless it overwrote a version that it had not seen. */
extern gboolean action_minds(const History *history, const Action *action, const Row *row,
                             const Image *image);

/* The same for an effect on a state in which any rows were replaced. */
extern gboolean action_differs(const Action *action, const State *state, const Effect *effect);

/* Would the reader have minded this column's change, and no other, from one image to the other? */
extern gboolean action_minds_column(const History *history, const Action *action, const Image *from,
                                    const Image *to, guint column);

/* Whether the value that the version has in the column owes nothing to that older image's. */
extern gboolean change_is_given(const History *history, const Change *change, const Image *older,
                                guint column);

#endif

/*
 * What analysis has made of a recording so far.  README.md explains the model.
 *
 * A backend builds its own history, in history_memory, the first time that it
 * reads a view, and adds to it at each later reading.  The objects point into
 * the events, which are copied there too.  Of a large recording, a history holds
 * one window at a time; see sieve/README.md.
 */
#ifndef ISOLATE_HISTORY_HISTORY_H
#define ISOLATE_HISTORY_HISTORY_H

#include "access/htup.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "nodes/primnodes.h"

#include "history/containers.h"
#include "common/graph.h"
#include "log/event.h"

typedef struct Transaction Transaction;
typedef struct Statement Statement;
typedef struct Table Table;
typedef struct Row Row;
typedef struct Version Version;
typedef struct Probe Probe;

/* A unique or exclusion constraint. */
typedef struct Key
{
    const IndexEntry *index;
    List *expressions;
    List *operators;
    List *collations;
    Expr *predicate;
    Bitmapset *columns;
    bool plain; /* on whole columns, and on every row */
} Key;

/* A table's definition between two changes to it. */
typedef struct Shape
{
    const TableEvent *event;
    TupleDesc columns;
    TupleTableSlot *slot; /* for evaluating expressions */
    Vector indexes;       /* of IndexEntry */
    Vector keys;
    const Key *identity; /* the key that names a row, if any */
} Shape;

/* A row's values.  Without a shape, there is no row; without a tuple, they are unknown. */
typedef struct Image
{
    Shape *shape;
    HeapTupleHeader tuple;
    uint32 size;
} Image;

struct Table
{
    const char *name;
    const char *root_name; /* that the application knows: a partition's topmost parent's */
    Shape *shape;          /* the latest */
    Map versions;          /* by VersionId */
    Vector rows;           /* that have been written */
    Row *untouched;        /* stands for all other rows, once a TRUNCATE has removed them */
    bool any_key_freed;
    bool has_unseen_write; /* which a gap already tells */

    /* For lookup.c: */
    Vector published; /* rows with a write that probes have been shown */
    Vector lookups;
    Vector unindexed_probes;
};

/* All that one transaction did to one row, taken as a single write. */
typedef struct Write
{
    Transaction *transaction;
    Row *row;
    Version *latest; /* of its versions, kept or not */
    Version *first;  /* of those that it kept; NULL if it kept none */
    Version *last;
    int position; /* 1 for the row's first committed write, and so on */
} Write;

struct Version
{
    Row *row;
    Version *previous;
    Image before;
    Image after;
    VersionId id;
    int number;

    /* NULL for a version from before the recording: */
    const WriteEvent *event;
    Statement *statement;
    Write *write;
    Version *earlier_own; /* the same transaction's version before it, kept or not */
    bool moved;           /* between partitions: this is the delete or the insert */
    Moment undone;        /* when its savepoint rolled back */
};

struct Row
{
    Table *table;
    int id;       /* 0 until it is written */
    int identity; /* the id of the row that it was, before it moved between partitions */
    Vector versions;
    Vector writes;             /* committed, by position */
    Vector provisional_writes; /* aborted, in the order they ended; then open */
    Vector probes;             /* on this row alone */
    bool published;
    const Image *attempted; /* its values, if SSI cancelled its insert */
    const Probe *mark;      /* the last new probe that was shown its past */
};

typedef enum ReadKind
{
    READ_SCAN,
    READ_KEY_CHECK,   /* an insert or update found its key free */
    READ_MET,         /* or found it taken, or the row made its update break a rule */
    READ_STEERING,    /* the plan used a column before the recheck */
    READ_BENEATH_OWN, /* it depended on its own write, which was then rolled back */
} ReadKind;

typedef struct Read
{
    ReadKind kind;
    Statement *statement;
    Table *table;
    Moment moment;
    Probe *probe;             /* set when its edges are derived */
    int position;             /* of the write that it saw, if its probe is on one row */
    const SightingEvent *met; /* for READ_MET */

    /* For a scan: */
    const ReadEvent *event;
    Shape *shape;
    const RowsEvent *rows; /* the latest */
    const KeysEvent *keys; /* likewise, or NULL */
    uint64 returned;
    Vector listed; /* of VersionId; sorted once its probe is set */
} Read;

/* How a statement last saw a row, apart from its snapshot. */
typedef struct Sighting
{
    Statement *statement;
    Row *row;
    int32 locker;
    int position;                /* of the write that it saw */
    const SightingEvent *met;    /* if a key check met the row */
    const SightingEvent *passed; /* if the locker rechecked or skipped it */
    struct Sighting *next;       /* of the same statement and row, by another locker */
} Sighting;

struct Statement
{
    const StatementEvent *event;
    Transaction *transaction;
    Statement *parent;
    int id;    /* 0 while its transaction is not worth showing */
    int index; /* in its transaction */
    int step;
    const TransactionId *xip;
    const char *text;
    const char *cause;
    const char *plan;       /* NULL unless isolate.plans was on */
    const char *parameters; /* still as in the event */
    int commits_before;     /* the length of history->writers when it began */
    int sqlstate;
    bool wrote;
    bool failed_after_writes;
    const Version *moving; /* the delete that began a move */
    Moment end;            /* of the last event for it */
    Vector reads;
    Vector sightings;
};

/* A place inside a step at which a search could have paused it, or did. */
typedef struct Point
{
    const PointEvent *event;
    const Statement *statement;
    const Statement *outermost;
} Point;

typedef struct Session
{
    const char *name;
    Vector transactions;
    const Transaction *last_ended;
    bool has_commit;
} Session;

/* Transactions that are one node of the graph: a session's, or those under one name. */
typedef Session Unit;

/* What a transaction is to the graph, in a history that is only a window on its recording. */
typedef enum Part
{
    PART_CLOSER,     /* cycles through it are looked for; in a whole history, all are this */
    PART_LINK,       /* it may be on another's cycle */
    PART_UNFINISHED, /* a later transaction speaks for its unit */
    PART_CONTEXT     /* only its writes are of use; its edges may be wrong */
} Part;

struct Transaction
{
    const BeginEvent *event;
    int log;
    Session *session; /* NULL while it is not worth showing */
    const char *name;
    int id;
    const char *unit_name;
    Unit *unit; /* NULL if it stands alone */
    int index;  /* in its unit */
    Part part;
    bool on_fringe;         /* it may have an edge to one before the window */
    bool counted_elsewhere; /* another window counts what befell it */
    Outcome outcome;
    int isolation;
    int sqlstate;
    TransactionId xid;
    Moment prepared;
    Moment end;
    int commit_position;
    int serial_position;
    Statement *first_snapshot;
    Statement *last_statement; /* at top level; or the COMMIT PREPARED */
    Vector statements;
    Vector versions;
    Vector writes;
    int kept_writes;
    Vector row_locks; /* of RowLock */
    bool may_guard;   /* false if none of its statements can be a guard */
    bool cancelled;   /* a statement failed with 40001 or 40P01 */
    bool refused;     /* one failed on a constraint */
};

typedef struct Edge
{
    Arc arc; /* first, so that an Arc is its Edge */
    int id;
    Transaction *from;
    Transaction *to;
    const Write *write;   /* the later one, in a ww edge */
    const Write *earlier; /* ww only */
    const Read *read;     /* wr and rw only */
} Edge;

typedef struct Finding
{
    Code code;
    bool certain;
    bool guarded;
    bool by_session; /* see edges/sessions.h; such a one is not among history->findings */
    Transaction *closer;
    const Edge **edges;
    int nedges;

    /* If it is no cycle: */
    const Read *read;
    const Version *version;
} Finding;

/* What edges/sessions.c last found. */
typedef struct SessionNotes
{
    MemoryContext memory;
    List *notes;
    int ended; /* how many transactions had, then */
} SessionNotes;

/* A serialization failure. */
typedef struct Failure
{
    const ErrorEvent *event;
    Statement *statement;
    Row *row;
    const SsiEvent *ssi;
    Vector peers; /* the serializable transactions that overlapped it */
} Failure;

typedef struct History
{
    bool by_session;
    bool is_window;
    bool has_units;
    bool any_refused;
    Vector gaps;          /* of strings; more are in the recording */
    bool behind;          /* a commit is taking long, and what follows it is not yet read */
    bool lacks_tentative; /* see analysis_catch_up() */
    bool is_in_patterns;  /* they have been counted since its last event */
    int64 effort;         /* how often a read and a write have been set against each other */
    int64 max_effort;     /* past which the history is given up, and may be left half done */

    Vector transactions; /* in the order that they became worth showing */
    Vector open;         /* those of them that have not ended */
    Vector ended;
    Vector writers; /* committed, with a write */
    int ncommitted;
    Vector statements;
    Vector rows;
    Vector edges; /* those of open transactions come last */
    Vector findings;
    Vector failures;
    Vector deadlocks;
    Vector holdings; /* for inspect/rows.c */
    Vector effects;  /* of EffectEvent */
    Vector points;
    Vector suspects; /* transactions that returned a version which they should not have */
    Graph *graph;    /* over transactions, or over sessions */
    SessionNotes session_notes;

    Map tables;      /* by OID */
    Map rewritten;   /* by OID: not NULL if that happened before the table was described */
    Map writes;      /* by transaction and row */
    Map sightings;   /* by statement and row */
    Map row_locks;   /* the RowLock that was granted, by transaction and written row */
    Map probes;      /* by table and the hash of what they ask */
    Map watches;     /* by probe and row */
    Map compiled;    /* by key and expression */
    Map filed;       /* by a list in a lookup and a row: the position that it came at */
    Map comparisons; /* by OID */
    struct ExprContext *evaluation;
} History;

extern History *history;

/* Each loop that can run as often as there are reads times writes calls this. */
static inline void
history_spend(void)
{
    history->effort++;
    CHECK_FOR_INTERRUPTS();
}

static inline bool
history_is_spent(void)
{
    return history->effort > history->max_effort;
}

static inline bool
image_exists(const Image *image)
{
    return image->shape != NULL;
}

static inline const Image *
write_before(const Write *write)
{
    return &write->first->before;
}

static inline const Image *
write_after(const Write *write)
{
    return &write->last->after;
}

static inline bool
is_note(const Finding *finding)
{
    return finding->guarded || finding->by_session;
}

static inline bool
is_committed(const Transaction *transaction)
{
    return transaction->outcome == OUTCOME_COMMITTED;
}

static inline Moment
statement_moment(const Statement *statement)
{
    return statement->event->event.moment;
}

static inline bool
failed_on_key(const Statement *statement)
{
    return statement->sqlstate == ERRCODE_UNIQUE_VIOLATION ||
           statement->sqlstate == ERRCODE_EXCLUSION_VIOLATION;
}

static inline bool
is_constraint_error(int sqlstate)
{
    return ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION;
}

/* The server gave up on the statement, which told its client nothing about the data. */
static inline bool
was_cancelled(const Statement *statement)
{
    return statement->sqlstate == ERRCODE_T_R_SERIALIZATION_FAILURE ||
           statement->sqlstate == ERRCODE_T_R_DEADLOCK_DETECTED;
}

/* Did it fail over what it found, and not over a wait, a limit or its transaction's state? */
static inline bool
failed_on_data(const Statement *statement)
{
    switch (ERRCODE_TO_CATEGORY(statement->sqlstate))
    {
        case ERRCODE_SUCCESSFUL_COMPLETION:
        case ERRCODE_INVALID_TRANSACTION_STATE:
        case ERRCODE_TRANSACTION_ROLLBACK:
        case ERRCODE_INSUFFICIENT_RESOURCES:
        case ERRCODE_OPERATOR_INTERVENTION:
            return false;
        default:
            return statement->sqlstate != ERRCODE_LOCK_NOT_AVAILABLE;
    }
}

static inline Moment
version_moment(const Version *version)
{
    return version->event ? version->event->event.moment : 0;
}

#endif

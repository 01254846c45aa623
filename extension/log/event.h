/*
 * The events that capture writes and analysis reads.
 *
 * An event is a fixed part followed by a tail of MAXALIGNed pieces, listed
 * beside each struct.  A log never outlives the server process tree that wrote
 * it, so the format is the machine's own and has no version.
 *
 * Statements and reads are numbered from 0 within one transaction of one log.
 */
#ifndef ISOLATE_LOG_EVENT_H
#define ISOLATE_LOG_EVENT_H

#include "access/attnum.h"
#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "nodes/bitmapset.h"
#include "storage/itemptr.h"

#include "common/protocol.h"

/* The order of all events of a recording.  0 stands for "never". */
typedef uint64 Moment;

typedef enum EventType
{
    EVENT_TABLE,
    EVENT_REWRITE,
    EVENT_TEXT,
    EVENT_BEGIN,
    EVENT_UNIT,
    EVENT_STATEMENT,
    EVENT_READ,
    EVENT_ROWS,
    EVENT_KEYS,
    EVENT_WRITE,
    EVENT_SIGHTING,
    EVENT_ROW_LOCK,
    EVENT_DEADLOCK,
    EVENT_PLAN,
    EVENT_ERROR,
    EVENT_SSI,
    EVENT_EFFECT,
    EVENT_POINT,
    EVENT_UNDO,
    EVENT_END,
    EVENT_END_PREPARED
} EventType;

/* log/pack.c relies on the first two. */
typedef struct Event
{
    uint32 size; /* with the tail */
    uint32 type;
    Moment moment;
} Event;

/* A tid is reused after VACUUM or pruning, but never with the same xmin. */
typedef struct VersionId
{
    TransactionId xmin;
    ItemPointerData tid;
    bool frozen; /* when it was seen, so that xmin may be of an earlier epoch; no part of the id */
} VersionId;

/*
 * Precedes a backend's first use of a table, and again after each change to it.
 * Tail: the name; that of its topmost parent if it is a partition, else an empty
 * one; the fixed part of each pg_attribute row; for each index, an
 * IndexEntry and then, if it checks a key, nodeToString() of a list of its
 * expressions, their operators, their collations and its predicate.
 */
typedef struct TableEvent
{
    Event event;
    Oid table;
    int16 ncolumns;
    int16 nindexes;
} TableEvent;

typedef struct IndexEntry
{
    Oid index;
    NameData name;
    bool checks_key; /* unique or exclusion */
    bool primary;
    bool exclusion;
    bool deferrable;
    bool nulls_equal;
} IndexEntry;

/* The table's rows have all moved. */
typedef struct RewriteEvent
{
    Event event;
    Oid table;
} RewriteEvent;

/*
 * A text that statements of this log refer to.  Numbers count up from 1, and
 * begin again with each backend.  Tail: the text.
 */
typedef struct TextEvent
{
    Event event;
    uint16 number;
} TextEvent;

/* Tail: the session's name and its application_name, either of which may be empty. */
typedef struct BeginEvent
{
    Event event;
    uint64 vxid;
    TimestampTz received; /* when its first message was, before parsing and planning */
    int32 pid;
    Oid role;
    int32 leader; /* the log of a parallel worker's leader, else -1 */
    bool partial; /* it had written before the recording began */
    bool locked;  /* its session already held an advisory lock */
} BeginEvent;

/* The last of these in a transaction counts.  Tail: the name of its unit of work. */
typedef struct UnitEvent
{
    Event event;
} UnitEvent;

/* A statement's text and parameters are cut to these. */
#define MAX_TEXT_BYTES 16384
#define MAX_PARAMETERS 256

#define CAUSE_FOREIGN_KEY "a foreign key"

/* A cut falls between characters, and the longest has four bytes. */
#define text_may_be_cut(text) (strlen(text) > MAX_TEXT_BYTES - 4)

/*
 * Tail: the snapshot's xip; the text, unless it has a number; the cause, which
 * may be empty; for each parameter, its type and a value.
 */
typedef struct StatementEvent
{
    Event event;
    int32 parent;       /* -1 at top level */
    int32 step;         /* 0 if untagged */
    TransactionId xmin; /* invalid if it has no snapshot */
    TransactionId xmax;
    uint32 nxip;
    CommandId command;
    uint16 text; /* the number of a TextEvent, or 0 */
    uint16 nparameters;
    uint8 isolation;
    bool opens_block;
    bool modifies; /* an INSERT, UPDATE, DELETE or MERGE */
} StatementEvent;

typedef enum ScanMethod
{
    SCAN_SEQUENTIAL,
    SCAN_SAMPLE,
    SCAN_INDEX,
    SCAN_INDEX_ONLY,
    SCAN_BITMAP,
    SCAN_TID,
    SCAN_TID_RANGE,
    SCAN_COPY
} ScanMethod;

/* How a scan's rows are locked, in the order of LockClauseStrength. */
typedef enum Locking
{
    LOCKING_NONE,
    LOCKING_KEY_SHARED,
    LOCKING_SHARED,
    LOCKING_EXCLUSIVE, /* but for the key */
    LOCKING_KEY_EXCLUSIVE
} Locking;

/* Tail: the used columns; the steering columns; the predicate's terms. */
typedef struct ReadEvent
{
    Event event;
    int32 statement;
    Oid table;
    Oid index;
    int32 node;   /* the scan's own in the plan */
    int32 locker; /* the plan node that locks or writes its rows, else -1 */
    uint32 predicate_size;
    uint8 method;
    uint8 locking;
    bool impatient; /* NOWAIT or SKIP LOCKED */
    bool skips_locked;
    bool order_matters; /* to an aggregate or a write above it */
    bool is_keyed;      /* its rows are sorted, grouped or joined above it */
    bool is_target;     /* of an UPDATE, DELETE or MERGE */
    bool is_merged;     /* the target of a MERGE, whose WHEN clauses may leave a row alone */
    bool is_inherited;  /* one of several tables that a query names as one */
} ReadEvent;

/*
 * What a read has returned since its last RowsEvent, and how far it has come.
 * Tail: the listed VersionIds; the bound's terms.
 */
typedef struct RowsEvent
{
    Event event;
    uint64 count;
    int32 read;
    uint32 nlisted;
    uint32 bound_size;
    bool unlisted;    /* the list may lack rows that it returned */
    bool exhausted;   /* it ran to its end */
    bool sorted;      /* the bound was applied above the scan */
    bool discardable; /* something above it may have dropped a row unseen */
} RowsEvent;

/*
 * Narrows each read so far by one scan of a statement, in place of any earlier
 * KeysEvent.  Tail: terms of the kind TERM_KEYS, if any.
 */
typedef struct KeysEvent
{
    Event event;
    int32 statement;
    int32 node;
} KeysEvent;

typedef enum TermKind
{
    TERM_COMPARISON, /* column operator value */
    TERM_EXPRESSION, /* the tree of a condition on Vars of varno 1 */
    TERM_WIDENED,    /* a condition that could not be kept; its columns */
    TERM_KEYS,       /* column operator any of a join's keys: their count, and each */
    TERM_BOUND       /* a sort key: column, its "less than" and the last value */
} TermKind;

/* One conjunct of a predicate or key of a bound, followed by what its kind names. */
typedef struct TermEntry
{
    Oid column_type;
    Oid value_type;
    Oid opno;
    Oid collation;
    AttrNumber column;
    uint8 kind;
    bool reversed; /* the value is on the left; in a bound, nulls come first */
} TermEntry;

typedef enum Operation
{
    OPERATION_INITIAL,
    OPERATION_INSERT,
    OPERATION_UPDATE,
    OPERATION_DELETE,
    OPERATION_TRUNCATE
} Operation;

/*
 * Tail: the heap tuple before and after, with no TOAST pointer in either; for an
 * update, the columns that were given a value which does not depend on the row.
 */
typedef struct WriteEvent
{
    Event event;
    int32 statement;
    Oid table;
    TransactionId top_xid;
    SubTransactionId subtransaction;
    CommandId command;
    VersionId old;
    VersionId new;
    uint32 before_size;
    uint32 after_size;
    uint8 operation;
    uint8 lock;     /* the LockTupleMode that an update took */
    bool moves;     /* a delete whose row goes on in another partition */
    bool in_place;  /* a heap-only update */
    bool frozen;    /* every snapshot sees it once it commits, as with TRUNCATE */
    bool attempted; /* SSI cancelled the transaction instead */
} WriteEvent;

typedef enum SightingKind
{
    SIGHTING_RECHECKED, /* followed to a newer version, at READ COMMITTED */
    SIGHTING_SKIPPED,   /* by SKIP LOCKED */
    SIGHTING_MET        /* by a unique or exclusion check, or by a rule that its update broke */
} SightingKind;

/* A row seen apart from the statement's snapshot.  Tail: the used columns. */
typedef struct SightingEvent
{
    Event event;
    int32 statement;
    Oid table;
    int32 locker;
    VersionId found;
    VersionId seen; /* xmin is invalid if the row was gone */
    uint8 kind;
    bool does_nothing; /* ON CONFLICT DO NOTHING */
    bool breaks_rule;  /* a CHECK or the like refused the row's new version */
    bool widened;      /* which columns that turns on is not known */
} SightingEvent;

/* In place of a LockTupleMode: a key check has met a row that an open transaction wrote. */
#define ROW_KEY_CHECK 4

/* A row lock that no write implies, or an attempt on a row that may have to wait. */
typedef struct RowLockEvent
{
    Event event;
    int32 statement;
    Oid table;
    SubTransactionId subtransaction;
    VersionId row;
    uint8 mode;
    bool granted;
} RowLockEvent;

/* The lock table as a deadlock's victim found it.  Tail: the LockEntries, its request last. */
typedef struct DeadlockEvent
{
    Event event;
    int32 nentries;
} DeadlockEvent;

/* Tail: the plan, as EXPLAIN (COSTS OFF) prints it. */
typedef struct PlanEvent
{
    Event event;
    int32 statement;
} PlanEvent;

typedef struct ErrorEvent
{
    Event event;
    int32 statement;
    int32 sqlstate;
    Oid table; /* with row, what it last tried to lock or write */
    VersionId row;
    bool origin; /* false for each enclosing statement that the error ends too */
    bool by_ssi;
    bool after_writes; /* as from an AFTER trigger or a foreign key */
} ErrorEvent;

/* What SSI knew when it cancelled the transaction.  Tail: the conflicts; the locks. */
typedef struct SsiEvent
{
    Event event;
    uint32 nconflicts;
    uint32 nlocks;
} SsiEvent;

typedef struct SsiConflict
{
    uint64 reader; /* vxids */
    uint64 writer;
} SsiConflict;

/* A SIRead lock on more than a row. */
typedef struct SsiLock
{
    uint64 holder;
    Oid relation; /* a table or an index */
    bool whole;   /* else a page of it */
} SsiLock;

/* Only during a search. */
typedef struct EffectEvent
{
    Event event;
    int32 step;
    uint32 effects;  /* StepEffect bits */
    uint64 key;      /* with EFFECT_ADVISORY, a hash of the lock's */
    bool is_instant; /* it happens now, and is not merely prepared for */
} EffectEvent;

#define ANY_ADVISORY_KEY 0

/* Only during a search or a race, once the backend has gone past the point; see search/pause.h. */
typedef struct PointEvent
{
    Event event;
    int32 statement;
    int32 count;
    int32 turn;     /* in which a raced message went on, if it stopped here */
    Oid upserted;   /* the table, if ON CONFLICT has just found no row in its way */
    uint32 draws;   /* the StepEffect of a call that draws a number or a time */
    char kind;      /* a PointKind */
    bool after_row; /* a row or advisory lock was taken since the last statement ended */
    bool paused;
} PointEvent;

/* This subtransaction, and all that began after it, rolled back. */
typedef struct UndoEvent
{
    Event event;
    SubTransactionId subtransaction;
} UndoEvent;

typedef enum Outcome
{
    OUTCOME_OPEN,
    OUTCOME_PREPARED,
    OUTCOME_COMMITTED,
    OUTCOME_ABORTED
} Outcome;

/* EVENT_END and EVENT_END_PREPARED.  Tail: the gid, which may be empty. */
typedef struct EndEvent
{
    Event event;
    TimestampTz time; /* of an EVENT_END */
    uint8 outcome;
} EndEvent;

/* Room for one more piece.  Padding is zeroed, because analysis knows a predicate by its bytes. */
static inline void *
tail_reserve(StringInfo tail, Size size)
{
    Size padded = MAXALIGN(size);

    Assert(size > 0);
    if (unlikely(tail->len + padded >= (Size) tail->maxlen))
        enlargeStringInfo(tail, (int) padded);

    char *piece = tail->data + tail->len;

    tail->len += (int) padded;
    memset(piece + padded - MAXIMUM_ALIGNOF, 0, MAXIMUM_ALIGNOF);
    return piece;
}

/* Append one piece to a tail. */
static inline void
tail_put(StringInfo tail, const void *data, Size size)
{
    if (size > 0)
        memcpy(tail_reserve(tail, size), data, size);
}

static inline void
tail_put_string(StringInfo tail, const char *text, Size length)
{
    memcpy(tail_reserve(tail, length + 1), text, length);
}

/* For a string that is usually empty. */
static inline void
tail_put_rare_string(StringInfo tail, const char *text)
{
    if (likely(*text == '\0'))
        tail_reserve(tail, 1);
    else
        tail_put_string(tail, text, strlen(text));
}

extern void tail_put_columns(StringInfo tail, const Bitmapset *columns);
extern void tail_put_value(StringInfo tail, Datum value, bool isnull, bool byval, int length);

/* Take the piece at *cursor.  Columns and values are palloc'd; the rest points into the tail. */
extern const void *tail_take(const char **cursor, Size size);
extern const char *tail_take_string(const char **cursor);
extern Bitmapset *tail_take_columns(const char **cursor);
extern Datum tail_take_value(const char **cursor, bool *isnull);

/* Returns how many there are. */
static inline int
tail_skip_columns(const char **cursor)
{
    int count = *(const AttrNumber *) *cursor;

    *cursor += MAXALIGN((count + 1) * sizeof(AttrNumber));
    return count;
}

#define EVENT_TAIL(event) ((const char *) (event) + MAXALIGN(sizeof(*(event))))

/*
 * A set of columns holds attribute numbers.  This member stands for the version
 * itself (its xmin or ctid), which every update changes.
 */
#define ANY_COLUMN 0

#endif

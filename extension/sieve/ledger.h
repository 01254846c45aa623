/*
 * The transactions that have ended, numbered from 0 in that order: where each is
 * in the logs, and how far back its edges reach.  It lives in the sieve's memory.
 */
#ifndef ISOLATE_SIEVE_LEDGER_H
#define ISOLATE_SIEVE_LEDGER_H

#include "log/event.h"

#define NO_ENTRY PG_INT32_MAX
#define LEDGER_PAGE 1024

/* Some of a log, from one event to the end of another. */
typedef struct Extent
{
    int log;
    uint64 from;
    uint64 to;
    struct Extent *next;
} Extent;

typedef struct Entry
{
    Moment end;
    Extent extent;
    TransactionId newest_xid; /* of all commits up to this one */
    int unseen;               /* the first entry that it overlapped, or that a snapshot missed */
    int rechecked;            /* the same, for its statements with a sighting; or NO_ENTRY */
    int low;                  /* the first that it may have an edge to; itself if none earlier */
    int high_in;              /* the last earlier one that may have an edge to it */
    int back;                 /* for plan.c */
    bool counts : 1;          /* it committed, or is part of a unit of work */
    bool serializable : 1;
    bool failed : 1;  /* with 40001 or 40P01, if only in a savepoint; or perhaps in a collision */
    bool refused : 1; /* by a constraint */
    bool failed_by_ssi : 1;
    bool continued : 1; /* by a later transaction of its unit */
    bool wrote : 1;
    bool suspect : 1; /* it may close a cycle */
} Entry;

typedef struct Ledger
{
    Entry **pages;
    int count;
} Ledger;

extern Ledger ledger;

static inline Entry *
ledger_entry(int index)
{
    return &ledger.pages[(unsigned) index / LEDGER_PAGE][(unsigned) index % LEDGER_PAGE];
}

extern void ledger_reset(void);

/* A recorded write has made a version with this xmin. */
extern void ledger_note_writer(TransactionId xid);

/* How many of these, from the first on, are such versions or are from before the recording. */
extern uint32 ledger_count_known(const VersionId *versions, uint32 count);

/* Is it from before the recording, or that of a top-level transaction that has committed? */
extern bool ledger_knows_commit(TransactionId xid);

/* "xid" is invalid unless it committed a write. */
extern void ledger_append(const Entry *entry, TransactionId xid);

/* The first entry that committed a write which the snapshot lacks; else the next to come. */
extern int ledger_first_unseen(TransactionId xmax, const TransactionId *xip, uint32 nxip);

/* The entry that ended at that moment, or NO_ENTRY. */
extern int ledger_find(Moment end);

#endif

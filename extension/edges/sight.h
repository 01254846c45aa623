/*
 * Which version of a row a read saw.
 */
#ifndef ISOLATE_EDGES_SIGHT_H
#define ISOLATE_EDGES_SIGHT_H

#include "access/transam.h"

#include "history/history.h"

typedef struct Sight
{
    int position;             /* of the last committed write that it saw */
    int snapshot_position;    /* the same, before any recheck */
    const Sighting *sighting; /* if it rechecked or skipped the row */
    bool skipped;
    const Write *own; /* the reader's kept write to the row, before or after the read */
    bool saw_own;
} Sight;

extern Sight sight_of(const Read *read, const Row *row);

/* Is it a key check that met a row, and ended in a violation? */
extern bool read_broke_key(const Read *read);

/* Does the read count for its unit, though its own transaction aborted? */
extern bool read_outlives_abort(const Read *read);

static inline bool
snapshot_has_xid(TransactionId xmax, const TransactionId *xip, uint32 nxip, TransactionId xid)
{
    for (uint32 i = 0; i < nxip; i++)
        if (xip[i] == xid)
            return false;
    return TransactionIdPrecedes(xid, xmax);
}

extern bool snapshot_includes(const Statement *statement, const Transaction *writer);

/* Was this version of the statement's own transaction visible to it? */
extern bool statement_sees_own(const Statement *statement, const Version *version);

/* Does the scan's list of rows hold the version?  It has been sorted. */
extern bool scan_listed(const Read *scan, const Version *version);
extern void scan_sort_listed(Read *scan);

#endif

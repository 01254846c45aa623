/*
 * A copy of the server's lock table, in the form that a DeadlockEvent holds it.
 * Taking one reads no catalog and waits for no heavyweight lock.
 */
#ifndef ISOLATE_LOG_LOCKTABLE_H
#define ISOLATE_LOG_LOCKTABLE_H

#include "nodes/pg_list.h"
#include "storage/lock.h"

/* What one process, or one prepared transaction, has and wants of one lock. */
typedef struct LockEntry
{
    LOCKTAG tag;
    uint64 vxid;
    int32 pid; /* of a parallel worker's leader; 0 for a prepared transaction */
    LOCKMASK held;
    LOCKMODE awaited;
    int32 position; /* in the queue, from 1 */
} LockEntry;

/* The position of a deadlock's victim, which has left the queue by the time that it knows. */
#define POSITION_OF_VICTIM 0

/* The entries of this database's processes, palloc'd, with room for one more. */
extern LockEntry *locktable_copy(int *count);

/* Does this backend hold an advisory lock?  It is quick while it holds no lock at all. */
extern bool locktable_holds_advisory(void);

/* The processes for which this one waits, as PGPROCs.  A prepared transaction's is NULL. */
extern List *locktable_blockers(int pid);

/* A virtual transaction id as events hold it. */
extern uint64 pack_vxid(VirtualTransactionId vxid);

#endif

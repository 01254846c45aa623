/*
 * Locks: SerializableXactHashLock protects the lists of conflicts.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/predicate.h"

#include "capture/ssi.h"
#include "compat.h"
#include "hot.h"
#include "log/locktable.h"
#include "log/recording.h"
#include "log/writer.h"

/* Enough for any dangerous structure to be among them, bar a crowd on one row. */
#define MAX_CONFLICTS 256

typedef struct Conflicts
{
    SsiConflict items[MAX_CONFLICTS];
    uint32 count;
} Conflicts;

/* A dangerous structure reaches two conflicts from the cancelled transaction. */
static void
collect_conflicts(Conflicts *found, SERIALIZABLEXACT *xact, bool inward, int depth)
{
    for (RWConflict conflict = NULL;
         found->count < MAX_CONFLICTS && (conflict = next_rw_conflict(xact, conflict, inward));)
    {
        found->items[found->count++] =
            (SsiConflict){pack_vxid(conflict->sxactOut->vxid), pack_vxid(conflict->sxactIn->vxid)};
        if (depth > 1)
            collect_conflicts(found, inward ? conflict->sxactOut : conflict->sxactIn, inward,
                              depth - 1);
    }
}

static uint32
put_coarse_locks(StringInfo tail)
{
    PredicateLockData *locks = GetPredicateLockStatusData();
    uint32 count = 0;

    for (int i = 0; i < locks->nelements; i++)
    {
        PREDICATELOCKTARGETTAG target = locks->locktags[i];
        PredicateLockTargetType type = GET_PREDICATELOCKTARGETTAG_TYPE(target);

        if (GET_PREDICATELOCKTARGETTAG_DB(target) != MyDatabaseId || type == PREDLOCKTAG_TUPLE)
            continue;

        SsiLock lock = {pack_vxid(locks->xacts[i].vxid),
                        GET_PREDICATELOCKTARGETTAG_RELATION(target), type == PREDLOCKTAG_RELATION};

        tail_put(tail, &lock, sizeof(lock));
        count++;
    }
    pfree(locks->locktags);
    pfree(locks->xacts);
    pfree(locks);
    return count;
}

UNUSUAL void
ssi_log_conflicts(void)
{
    SERIALIZABLEXACT *own = ShareSerializableXact();
    Conflicts conflicts = {.count = 0};
    StringInfo tail = log_scratch_tail();

    if (own == InvalidSerializableXact)
        return;
    LWLockAcquire(SerializableXactHashLock, LW_SHARED);
    collect_conflicts(&conflicts, own, false, 2);
    collect_conflicts(&conflicts, own, true, 1);
    LWLockRelease(SerializableXactHashLock);
    tail_put(tail, conflicts.items, conflicts.count * sizeof(SsiConflict));

    /* The locks serve only to explain the failure, which a search does not. */
    SsiEvent event = {.nconflicts = conflicts.count,
                      .nlocks = recording_is_searched() ? 0 : put_coarse_locks(tail)};

    log_write(EVENT_SSI, &event, tail);
}

#include "postgres.h"

#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"

#include "compat.h"
#include "hot.h"
#include "log/locktable.h"

uint64
pack_vxid(VirtualTransactionId vxid)
{
    return (uint64) VXID_BACKEND(vxid) << 32 | vxid.localTransactionId;
}

static UNUSUAL bool
holds_advisory_in(int partition)
{
    const PROCLOCK *held = NULL;

    LWLockAcquire(LockHashPartitionLockByIndex(partition), LW_SHARED);
    do
        held = next_proclock(MyProc, partition, held);
    while (held && held->tag.myLock->tag.locktag_type != LOCKTAG_ADVISORY);
    LWLockRelease(LockHashPartitionLockByIndex(partition));
    return held != NULL;
}

/* Others add only relation locks to these lists, so an empty one can be passed over unlocked. */
USUAL bool
locktable_holds_advisory(void)
{
    for (int i = 0; i < NUM_LOCK_PARTITIONS; i++)
        if (unlikely(next_proclock(MyProc, i, NULL)) && holds_advisory_in(i))
            return true;
    return false;
}

/* Queues are not in order of arrival: the server lets a waiter jump to avoid a deadlock. */
static int
queue_position(int pid)
{
    const BlockedProcsData *blocked = GetBlockerStatusData(pid);

    for (int i = 0; i < blocked->nprocs; i++)
        if (blocked->procs[i].pid == pid)
            return blocked->procs[i].num_waiters + 1;
    return 1;
}

/* A prepared transaction has no process to ask, but its relation locks name their database. */
static bool
is_of_this_database(const LockInstanceData *instance)
{
    const PGPROC *process = BackendPidGetProc(instance->pid);
    LockTagType type = instance->locktag.locktag_type;

    if (process)
        return process->databaseId == MyDatabaseId;
    return type == LOCKTAG_TRANSACTION || instance->locktag.locktag_field1 == MyDatabaseId;
}

LockEntry *
locktable_copy(int *count)
{
    const LockData *data = GetLockStatusData();
    LockEntry *entries = palloc0((data->nelements + 1) * sizeof(LockEntry));

    *count = 0;
    for (int i = 0; i < data->nelements; i++)
    {
        const LockInstanceData *instance = &data->locks[i];

        if (is_of_this_database(instance))
            entries[(*count)++] = (LockEntry){
                .tag = instance->locktag,
                .vxid = pack_vxid(LOCK_INSTANCE_VXID(instance)),
                .pid = instance->leaderPid,
                .held = instance->holdMask,
                .awaited = instance->waitLockMode,
                .position = instance->waitLockMode != NoLock ? queue_position(instance->pid) : 0};
    }
    return entries;
}

List *
locktable_blockers(int pid)
{
    ArrayType *pids = DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(pid)));
    List *blockers = NIL;

    for (int i = 0; i < ArrayGetNItems(ARR_NDIM(pids), ARR_DIMS(pids)); i++)
    {
        int32 each = ((const int32 *) ARR_DATA_PTR(pids))[i];
        PGPROC *proc = BackendPidGetProc(each);

        if (proc || each == 0)
            blockers = lappend(blockers, proc);
    }
    return blockers;
}

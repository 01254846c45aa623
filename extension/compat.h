/*
 * Every difference between PostgreSQL 15, 16, 17 and 18.  The rest of the
 * extension is written against the newest spelling.
 */
#ifndef ISOLATE_COMPAT_H
#define ISOLATE_COMPAT_H

#include "access/tableam.h"
#include "access/tupdesc.h"
#include "nodes/primnodes.h"
#include "postmaster/bgworker.h"
#include "storage/predicate_internals.h"
#include "storage/proc.h"
#include "utils/backend_status.h"

#if PG_VERSION_NUM < 150000
#error "isolate needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "utils/relfilenumbermap.h"
#define DB_STATS_SESSIONS(entry) ((entry)->sessions)
#define TABLE_STATS_ID(status) ((status)->id)
#define FILE_DATABASE(file) ((file)->dbOid)
#define FILE_NUMBER(file) ((file)->relNumber)
#define FILE_RELATION(file) RelidByRelfilenumber((file)->spcOid, (file)->relNumber)
#define OWNS_DATABASE(oid) object_ownercheck(DatabaseRelationId, oid, GetUserId())
#define all_settings(count) get_guc_variables(count)
#define INSERT_INDEX_TUPLES(target, row, state)                                                    \
    ExecInsertIndexTuples(target, row, state, false, false, NULL, NIL, false)
#else
#include "utils/relfilenodemap.h"
#define FILE_DATABASE(file) ((file)->dbNode)
#define FILE_NUMBER(file) ((file)->relNode)
#define FILE_RELATION(file) RelidByRelfilenode((file)->spcNode, (file)->relNode)
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))
#define DB_STATS_SESSIONS(entry) ((entry)->n_sessions)
#define TABLE_STATS_ID(status) ((status)->t_id)
#define OWNS_DATABASE(oid) pg_database_ownercheck(oid, GetUserId())
#define all_settings(count) (*(count) = GetNumConfigOptions(), get_guc_variables())
#define INSERT_INDEX_TUPLES(target, row, state)                                                    \
    ExecInsertIndexTuples(target, row, state, false, false, NULL, NIL)
#define pgstat_get_local_beentry_by_index pgstat_fetch_stat_local_beentry
typedef bool TU_UpdateIndexes;
#define RelFileLocator RelFileNode
#define InitBufferTag(tag, file, fork, block) INIT_BUFFERTAG(*(tag), *(file), fork, block)
#endif

/* From 16 on, PG_FUNCTION_INFO_V1 exports the function by itself. */
#define SQL_FUNCTION(name)                                                                         \
    extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);                                               \
    PG_FUNCTION_INFO_V1(name)

/* The timeouts that can end a running command, for enable_timeouts(). */
#if PG_VERSION_NUM >= 170000
#define COMMAND_TIMEOUTS                                                                           \
    {                                                                                              \
        {STATEMENT_TIMEOUT, TMPARAM_AFTER, StatementTimeout},                                      \
        {                                                                                          \
            TRANSACTION_TIMEOUT, TMPARAM_AFTER, TransactionTimeout                                 \
        }                                                                                          \
    }
#else
#define COMMAND_TIMEOUTS                                                                           \
    {                                                                                              \
        {                                                                                          \
            STATEMENT_TIMEOUT, TMPARAM_AFTER, StatementTimeout                                     \
        }                                                                                          \
    }
#endif

#if PG_VERSION_NUM >= 170000
#define LOCK_IS_HELD(tag, mode) LockHeldByMe(tag, mode, false)
#define DECLARE_INPUT_IS_BUFFERED extern ssize_t pq_buffer_remaining_data(void)
#define INPUT_IS_BUFFERED() (pq_buffer_remaining_data() > 0)
#define PROC_LXID(proc) ((proc)->vxid.lxid)
#define VXID_BACKEND(vxid) ((vxid).procNumber)
#define LOCK_INSTANCE_VXID(instance) ((instance)->vxid)
#else
#define LOCK_IS_HELD(tag, mode) LockHeldByMe(tag, mode)
#define DECLARE_INPUT_IS_BUFFERED extern bool pq_buffer_has_data(void)
#define INPUT_IS_BUFFERED() pq_buffer_has_data()
#define PROC_LXID(proc) ((proc)->lxid)
#define VXID_BACKEND(vxid) ((vxid).backendId)
#define LOCK_INSTANCE_VXID(instance) ((VirtualTransactionId){(instance)->backend, (instance)->lxid})
#define GetNumberFromPGProc(proc) ((proc)->pgprocno)
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define foreach_ptr(type, var, list)                                                               \
    for (type *var = NULL, *var##__once = (type *) 1; var##__once; var##__once = NULL)             \
        for (ForEachState var##__state = {(list), 0};                                              \
             var##__state.i < list_length(var##__state.l) &&                                       \
             (var = list_nth(var##__state.l, var##__state.i), true);                               \
             var##__state.i++)
/* NOLINTEND(bugprone-macro-parentheses) */
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define EXECUTOR_RUN_ARGUMENTS query, direction, count
#define EXECUTOR_RUN_NOTHING(query) query, NoMovementScanDirection, 0
#define VAR_RETURNS_OLD(var) ((var)->varreturningtype == VAR_RETURNING_OLD)
#else
#define EXECUTOR_RUN_PARAMETERS                                                                    \
    QueryDesc *query, ScanDirection direction, uint64 count, bool execute_once
#define EXECUTOR_RUN_ARGUMENTS query, direction, count, execute_once
#define EXECUTOR_RUN_NOTHING(query) query, NoMovementScanDirection, 0, false
#define VAR_RETURNS_OLD(var) false
#define STATE_STARTING STATE_UNDEFINED
#define populate_compact_attribute(desc, index) (TupleDescAttr(desc, index)->attcacheoff = -1)
#endif

/* From 18 a generated column may be virtual, and then a row holds only a null in its place. */
#define column_is_stored(column) (!(column)->attisdropped && (column)->attgenerated != 'v')

/* BackgroundWorkerArray, which bgworker.c keeps to itself.  It is the same in all four. */
typedef struct WorkerTable
{
    int total_slots;
    uint32 parallel_register_count;
    uint32 parallel_terminate_count;
    struct
    {
        bool in_use;
        bool terminate;
        pid_t pid;
        uint64 generation; /* counts the workers that have had the slot */
        BackgroundWorker worker;
    } slots[FLEXIBLE_ARRAY_MEMBER];
} WorkerTable;

/*
 * Step through the conflicts into, or out of, a serializable transaction:
 * pass NULL for the first.  The caller holds SerializableXactHashLock.
 */
static inline RWConflict
next_rw_conflict(SERIALIZABLEXACT *xact, RWConflict previous, bool inward)
{
    Size link = inward ? offsetof(RWConflictData, inLink) : offsetof(RWConflictData, outLink);
#if PG_VERSION_NUM >= 160000
    dlist_node *head = inward ? &xact->inConflicts.head : &xact->outConflicts.head;
    dlist_node *next = (previous ? (dlist_node *) ((char *) previous + link) : head)->next;
#else
    SHM_QUEUE *head = inward ? &xact->inConflicts : &xact->outConflicts;
    SHM_QUEUE *next = (previous ? (SHM_QUEUE *) ((char *) previous + link) : head)->next;
#endif

    return next && next != head ? (RWConflict) ((char *) next - link) : NULL;
}

/* The same through a list of PGPROC's myProcLocks, under that partition's lock. */
static inline const PROCLOCK *
next_proclock(const PGPROC *process, int partition, const PROCLOCK *previous)
{
    const void *next = previous ? previous->procLink.next :
#if PG_VERSION_NUM >= 160000
                                process->myProcLocks[partition].head.next;
#else
                                process->myProcLocks[partition].next;
#endif

    return next != &process->myProcLocks[partition]
               ? (const PROCLOCK *) ((const char *) next - offsetof(PROCLOCK, procLink))
               : NULL;
}

#endif

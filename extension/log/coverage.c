/*
 * A backend without the library, a "stranger", cannot report itself.  The
 * server's own statistics give it away:
 *
 * - While it is connected, its activity shows whether it has run anything.
 * - If it was there at the start and has gone, it may have run anything.
 * - If it came and went, the database's count of sessions has grown by more
 *   than the sessions that announced themselves.
 * - If it loads the library late, it examines its own past.
 * - If it is a background worker, none of that need show; see workers.c.
 *
 * A transaction that is open at the start is a gap if it may have worked by
 * then.  A backend with the library knows whether it has, and says so itself if
 * it goes on to read or write: a mere reader that does neither is in no cycle.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "access/twophase.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/procarray.h"
#include "tcop/tcopprot.h"
#include "utils/catcache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "hot.h"
#include "log/coverage.h"
#include "log/recording.h"
#include "log/workers.h"

#define PRELOAD_HINT "; put isolate in session_preload_libraries, or LOAD it first"

#define STRADDLING "another session had a transaction open when the recording began"

static bool loaded_everywhere;

/* The parser leaves each relation that a statement names in this cache. */
static bool
has_named_user_relation(void)
{
    CatCList *probe = SearchSysCacheList1(RELNAMENSP, CStringGetDatum(""));
    CatCache *cache = probe->my_cache;
    Oid own_schema = get_namespace_oid("isolate", true);

    ReleaseSysCacheList(probe);
    for (int i = 0; i < cache->cc_nbuckets; i++)
    {
        dlist_iter iterator;

        dlist_foreach(iterator, &cache->cc_bucket[i])
        {
            CatCTup *entry = dlist_container(CatCTup, cache_elem, iterator.cur);
            Form_pg_class class = entry->negative ? NULL : (Form_pg_class) GETSTRUCT(&entry->tuple);

            if (class && class->oid >= FirstNormalObjectId && class->relnamespace != own_schema)
                return true;
        }
    }
    return false;
}

/*
 * WAL of its own is only a reason to look.  Every new backend reads the catalogs, and that writes
 * WAL too if it prunes a page or, with checksums, sets a hint.
 */
static void
examine_past(bool is_observer)
{
    if (TransactionIdIsValid(GetTopTransactionIdIfAny()) || has_named_user_relation())
        recording_add_gap("a session used tables before it loaded the library" PRELOAD_HINT);
    else if (!is_observer && XactLastCommitEnd > recording->baseline.wal)
        recording->baseline.has_suspect = true;
}

void
coverage_init(bool is_observer)
{
    loaded_everywhere = process_shared_preload_libraries_in_progress;
    if (loaded_everywhere || !MyProc)
        return;

    /* An unforced report can be put off until a recording has taken its baseline. */
    pgstat_force_next_flush();
    recording_loaded_pids()[GetNumberFromPGProc(MyProc)] = MyProcPid;
    pg_memory_barrier();
    if (IsParallelWorker() || !recording_refresh() || !recording_is_on())
        return;

    if (MyBackendType == B_BACKEND && own_log->stranger != MyProcPid)
        pg_atomic_fetch_add_u64(&recording->new_sessions, 1);
    if (own_log->stranger == MyProcPid)
        own_log->stranger = 0;
    if (debug_query_string)
        examine_past(is_observer);
}

/*
 * Copy the activity of this database's other backends, by process slot.  The
 * slot must come from the array of live processes.  In PostgreSQL 15 a free slot
 * keeps its last pid, and the system gives that pid out again.
 */
static PgBackendStatus **
other_backends(void)
{
    PgBackendStatus **by_slot = palloc0(MaxBackends * sizeof(PgBackendStatus *));

    pgstat_clear_snapshot();
    for (int i = pgstat_fetch_stat_numbackends(); i > 0; i--)
    {
        PgBackendStatus *status = &pgstat_get_local_beentry_by_index(i)->backendStatus;

        if (status->st_databaseid != MyDatabaseId || status->st_procpid == MyProcPid)
            continue;

        const PGPROC *proc = BackendPidGetProc(status->st_procpid);

        if (proc && GetNumberFromPGProc(proc) < MaxBackends)
            by_slot[GetNumberFromPGProc(proc)] = status;
    }
    return by_slot;
}

static bool
is_stranger(int slot, int pid)
{
    Assert(slot >= 0 && slot < MaxBackends && pid != 0);
    return !loaded_everywhere && recording_loaded_pids()[slot] != pid;
}

/* A backend that was seen a moment ago may since have left its slot to another. */
static bool
is_present_stranger(int slot, int pid)
{
    if (!is_stranger(slot, pid))
        return false;
    pg_read_barrier();
    return GetPGProcByNumber(slot)->pid == pid;
}

bool
coverage_has_library(int pid)
{
    PGPROC *proc = BackendPidGetProc(pid);

    return !proc || GetNumberFromPGProc(proc) >= MaxBackends ||
           !is_stranger((int) GetNumberFromPGProc(proc), pid);
}

/* A parallel worker has the library if its leader has, before it reports any activity. */
static bool
runs_sql(const PgBackendStatus *status)
{
    return status->st_backendType == B_BACKEND || status->st_backendType == B_BG_WORKER;
}

static bool
is_starting(const PgBackendStatus *status)
{
    return !status || status->st_state <= STATE_STARTING;
}

static bool
has_prepared_transaction(void)
{
    /* Their PGPROCs come last, and hold an xid but no pid. */
    for (int i = 0; i < max_prepared_xacts; i++)
    {
        const PGPROC *proc = &PreparedXactProcs[i];

        if (proc->databaseId == MyDatabaseId && TransactionIdIsNormal(proc->xid) &&
            TransactionIdIsInProgress(proc->xid))
            return true;
    }
    return false;
}

bool
coverage_has_company(void)
{
    PgBackendStatus **backends = other_backends();

    for (int slot = 0; slot < MaxBackends; slot++)
        if (backends[slot] && pg_atomic_read_u64(&recording->logs[slot].written) > 0)
            return true;
    return has_prepared_transaction();
}

static void
count_sessions(int64 *sessions, TimestampTz *reset)
{
    pgstat_clear_snapshot();

    const PgStat_StatDBEntry *entry = pgstat_fetch_stat_dbentry(MyDatabaseId);

    *sessions = entry ? DB_STATS_SESSIONS(entry) : 0;
    *reset = entry ? entry->stat_reset_timestamp : 0;
}

static bool
is_known_to_straddle(const PGPROC *proc, const PgBackendStatus *status, bool stranger)
{
    if (!stranger)
        return TransactionIdIsValid(proc->xid) ||
               (TransactionIdIsValid(proc->xmin) && status->st_state == STATE_IDLEINTRANSACTION);
    if (status->st_state == STATE_DISABLED)
        return LocalTransactionIdIsValid(PROC_LXID(proc));
    return status->st_xact_start_timestamp != 0 && status->st_state != STATE_IDLE;
}

UNUSUAL void
coverage_note_straddling(void)
{
    if (recording_is_on() && recording->baseline.starter != MyProcPid)
        recording_add_gap(STRADDLING);
}

void
coverage_start(bool by_session)
{
    Baseline baseline = {.starter = MyProcPid,
                         .time = GetCurrentTimestamp(),
                         .wal = GetXLogInsertRecPtr(),
                         .next_xid = ReadNextTransactionId(),
                         .sessions = PG_INT64_MAX};

    /* It is on before the others are examined, so whatever they begin later is recorded. */
    recording_create(by_session, &baseline);
    workers_take_baseline();

    PgBackendStatus **backends = other_backends();

    for (int slot = 0; slot < MaxBackends; slot++)
    {
        const PGPROC *proc = GetPGProcByNumber(slot);
        int pid = proc->pid;

        /* In PostgreSQL 15, a slot keeps the pid of a backend that has gone. */
        if (proc == MyProc || proc->databaseId != MyDatabaseId || BackendPidGetProc(pid) != proc)
            continue;
        if (is_starting(backends[slot]) || backends[slot]->st_procpid != pid)
        {
            /* It may have announced itself too early, and is not yet in the statistics. */
            if (!is_stranger(slot, pid) && !proc->lockGroupLeader)
                pg_atomic_fetch_add_u64(&recording->new_sessions, 1);
        }
        else if (runs_sql(backends[slot]))
        {
            bool stranger = is_present_stranger(slot, pid);

            if (is_known_to_straddle(proc, backends[slot], stranger))
                recording_add_gap(STRADDLING);
            if (stranger)
                recording->logs[slot].stranger = pid;
        }
    }
    if (has_prepared_transaction())
        recording_add_gap("a prepared transaction was waiting when the recording began");
    count_sessions(&recording->baseline.sessions, &recording->baseline.statistics_reset);
}

static bool
has_run_statement(const PgBackendStatus *status)
{
    return status->st_state == STATE_DISABLED ||
           status->st_activity_start_timestamp >= recording->baseline.time;
}

void
coverage_check(void)
{
    if (!recording_is_on() || loaded_everywhere)
        return;

    /* Counted first, so that a session which connects meanwhile is no false alarm. */
    int64 sessions;
    TimestampTz reset;

    count_sessions(&sessions, &reset);

    int64 unexplained = sessions - recording->baseline.sessions;
    PgBackendStatus **backends = other_backends();
    bool gone = false;

    for (int slot = 0; slot < MaxBackends; slot++)
    {
        const PgBackendStatus *status = backends[slot];
        int pid = status ? status->st_procpid : 0;
        int stranger = recording->logs[slot].stranger;

        if (stranger != 0 && stranger != pid && is_stranger(slot, stranger))
            gone = true;
        if (is_starting(status) || !runs_sql(status) || !is_present_stranger(slot, pid))
            continue;
        if (has_run_statement(status))
            recording_add_gap("a session of role \"%s\" ran SQL without the library" PRELOAD_HINT,
                              GetUserNameFromId(status->st_userid, false));
        if (pid != stranger && status->st_backendType == B_BACKEND)
            unexplained--;
    }
    if (gone || unexplained > (int64) pg_atomic_read_u64(&recording->new_sessions))
        recording_add_gap("a session without the library has disconnected" PRELOAD_HINT);
    if (recording->baseline.sessions != PG_INT64_MAX &&
        reset != recording->baseline.statistics_reset)
        recording_add_gap("statistics were reset, which may hide a session without the library");
    workers_check();
}

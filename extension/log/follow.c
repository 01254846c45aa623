/*
 * A recording needs neither the extension nor a connection, so the follower stays out of the
 * databases that it records.  The first session in each starts the recording, before it can run
 * anything.  Analysis does need the database's catalogs, so DROP DATABASE first waits until the
 * follower's client has been there.  The recording goes on meanwhile, since the drop may fail.
 *
 * Locks: recording_lock() protects all that is shared here.  Nobody holds it while waiting.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_collation_d.h"
#include "catalog/pg_database_d.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timeout.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "hot.h"
#include "log/coverage.h"
#include "log/follow.h"
#include "log/recording.h"

#define MAX_FOLLOWERS 16
#define MAX_FOLLOWED (2 * MAX_RECORDINGS)
#define CONSENT_POLL_MS 5

typedef struct Follower
{
    int pid; /* 0 if the entry is free */
    Latch *latch;
    char pattern[2 * NAMEDATALEN];
    bool by_session;
    uint64 max_bytes;
    NameData unlisted; /* a database for which there was no entry, or empty */
} Follower;

typedef struct Shared
{
    Follower followers[MAX_FOLLOWERS];
    Followed followed[MAX_FOLLOWED];
} Shared;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define foreach_entry(type, var, array)                                                            \
    for (type * (var) = (array); (var) < (array) + lengthof(array); (var)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static Shared *shared;
static Follower *self;
static Followed answering; /* as follow_await_drop() last found it */
static Oid dropping;       /* by the current transaction */

static void
attach(void)
{
    bool found;

    if (shared)
        return;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    shared = ShmemInitStruct("isolate followers", sizeof(Shared), &found);
    if (!found)
        memset(shared, 0, sizeof(Shared));
    LWLockRelease(AddinShmemInitLock);
}

/* With 0, a free entry. */
static Follower *
find_follower(int pid)
{
    foreach_entry(Follower, follower, shared->followers)
        if (follower->pid == pid)
            return follower;
    return NULL;
}

/* With 0 and InvalidOid, a free entry. */
static Followed *
find_followed(int follower, Oid database)
{
    foreach_entry(Followed, entry, shared->followed)
        if (entry->follower == follower && entry->database == database)
            return entry;
    return NULL;
}

static Followed *
find_recorded(Oid database)
{
    foreach_entry(Followed, entry, shared->followed)
        if (entry->database == database && entry->state == FOLLOW_RECORDED)
            return entry;
    return NULL;
}

static void
nap(int milliseconds)
{
    (void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
                     PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

/* It takes a transaction, as the server's removal of temporary tables does at this point. */
static void
stop_following(int code, Datum unused)
{
    AbortOutOfAnyTransaction();
    StartTransactionCommand();
    recording_lock();
    *self = (Follower){0};
    foreach_entry(Followed, entry, shared->followed)
    {
        if (entry->follower != MyProcPid)
            continue;
        if (entry->state == FOLLOW_RECORDED)
            recording_discard_of(entry->database);
        *entry = (Followed){0};
    }
    recording_unlock();
    CommitTransactionCommand();
}

void
follow_begin(const char *pattern, bool by_session, uint64 max_bytes)
{
    if (strlen(pattern) >= sizeof(self->pattern))
        ereport(ERROR, (errcode(ERRCODE_NAME_TOO_LONG), errmsg("the pattern is too long")));
    attach();
    recording_lock();
    if (self || !(self = find_follower(0)))
        ereport(ERROR, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                        errmsg("at most %d recorders can follow databases", MAX_FOLLOWERS)));
    before_shmem_exit(stop_following, 0);
    *self = (Follower){MyProcPid, MyLatch, .by_session = by_session, .max_bytes = max_bytes};
    strlcpy(self->pattern, pattern, sizeof(self->pattern));
    recording_unlock();
}

static Oid
consent_and_take_request(void)
{
    recording_lock();

    Followed *answered = find_followed(MyProcPid, answering.database);

    if (answered)
        answered->consents = answering.requests;
    answering = (Followed){0};
    foreach_entry(Followed, entry, shared->followed)
        if (entry->follower == MyProcPid && entry->consents < entry->requests)
            answering = *entry;
    recording_unlock();
    return answering.database;
}

Oid
follow_await_drop(int milliseconds)
{
    attach();
    if (OidIsValid(consent_and_take_request()))
        return answering.database;
    nap(milliseconds);
    return consent_and_take_request();
}

static List *
append_copy(List *list, Followed entry)
{
    return lappend(list, memcpy(palloc(sizeof(Followed)), &entry, sizeof(Followed)));
}

List *
follow_list(void)
{
    List *list = NIL;

    attach();
    recording_lock();
    foreach_entry(Followed, entry, shared->followed)
        if (entry->follower == MyProcPid)
            list = append_copy(list, *entry);
    if (self && *NameStr(self->unlisted))
        list = append_copy(list, (Followed){.name = self->unlisted, .state = FOLLOW_NO_ROOM});
    recording_unlock();
    return list;
}

/* What keeps the recording from starting is for the follower to report.  The session goes on. */
static void
take_up(Follower *follower, const NameData *name)
{
    Followed *entry = find_followed(0, InvalidOid);

    if (!entry)
    {
        follower->unlisted = *name;
        return;
    }
    *entry = (Followed){follower->pid, MyDatabaseId, *name, FOLLOW_NO_ROOM};
    if (recording_refresh() && (recording_is_on() || recording->followed))
        entry->state = FOLLOW_TAKEN;
    else if (recording_has_room())
    {
        coverage_start(follower->by_session);
        recording->followed = true;
        recording->max_bytes = follower->max_bytes;

        /* The statistics have yet to count this session. */
        pg_atomic_fetch_add_u64(&recording->new_sessions, 1);
        entry->state = FOLLOW_RECORDED;
    }
}

/* Taking the lock also keeps this session from working while another is starting the recording. */
UNUSUAL void
follow_note_connection(void)
{
    bool any = false;
    NameData name;

    if (MyBackendType != B_BACKEND || !OidIsValid(MyDatabaseId))
        return;
    attach();
    foreach_entry(Follower, follower, shared->followers)
        any |= follower->pid != 0;
    if (!any)
        return;
    namestrcpy(&name, get_database_name(MyDatabaseId));
    recording_lock();
    foreach_entry(Follower, follower, shared->followers)
        if (follower->pid != 0 && !find_followed(follower->pid, MyDatabaseId) &&
            DatumGetBool(DirectFunctionCall2Coll(namelike, C_COLLATION_OID, NameGetDatum(&name),
                                                 CStringGetTextDatum(follower->pattern))))
            take_up(follower, &name);
    recording_unlock();
}

static void
await_consent(Oid database)
{
    uint64 request = 0;

    for (;; nap(CONSENT_POLL_MS))
    {
        recording_lock();

        Followed *entry = find_recorded(database);

        if (entry && request == 0)
        {
            request = ++entry->requests;
            SetLatch(find_follower(entry->follower)->latch);
        }

        bool may_drop = !entry || entry->consents >= request;

        recording_unlock();
        if (may_drop)
            break;
    }
}

/*
 * The wait is not the application's doing, so its timeouts begin again afterwards.  Unless it
 * is forced, the command would wait a while for sessions to leave, and their last work counts.
 */
static void
await_analysis(Oid database, bool forced)
{
    const EnableTimeoutParams timeouts[] = COMMAND_TIMEOUTS;
    bool active[lengthof(timeouts)];
    int others;
    int prepared;

    for (Size i = 0; i < lengthof(timeouts); i++)
    {
        active[i] = get_timeout_active(timeouts[i].id);
        disable_timeout(timeouts[i].id, true);
    }
    if (!forced)
        CountOtherDBBackends(database, &others, &prepared);
    await_consent(database);
    for (Size i = 0; i < lengthof(timeouts); i++)
        if (active[i])
            enable_timeouts(&timeouts[i], 1);
}

static void
finish_drop(XactEvent event, void *unused)
{
    Oid database = dropping;

    dropping = InvalidOid;
    if (event != XACT_EVENT_PRE_COMMIT || !OidIsValid(database))
        return;
    recording_lock();

    Followed *entry = find_recorded(database);

    /* With no consent, its recording began while the drop was waiting for sessions to leave. */
    if (entry && entry->consents > 0)
        *entry = (Followed){0};
    recording_discard_of(database);
    recording_unlock();
}

UNUSUAL void
follow_note_drop(const DropdbStmt *command)
{
    static bool registered;
    Oid database = get_database_oid(command->dbname, true);

    /* Each of these makes the command fail, or do nothing. */
    if (!OidIsValid(database) || database == MyDatabaseId || IsTransactionBlock() || XactReadOnly ||
        !OWNS_DATABASE(database))
        return;
    attach();
    recording_lock();

    bool followed = find_recorded(database) != NULL;

    recording_unlock();
    if (followed)
        await_analysis(database, command->options != NIL);
    if (!registered)
        RegisterXactCallback(finish_drop, NULL);
    registered = true;
    dropping = database;
}

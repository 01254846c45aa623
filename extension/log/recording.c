/*
 * Finding, creating and discarding recordings.
 *
 * The library may be loaded long after the server starts, so all that it takes
 * from the main shared memory is a small registry, out of the slack that the
 * server leaves there.
 *
 * Locks: the registry's spinlock protects its entries.  A heavyweight lock keeps
 * two backends from creating or discarding recordings at once.
 */
#include "postgres.h"

#include <unistd.h>

#include "catalog/pg_database.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/dsm.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/syscache.h"

#include "compat.h"
#include "hot.h"
#include "log/recording.h"

#define FIRST_FILE_NUMBER 1000000

typedef struct Entry
{
    Oid database; /* invalid if the entry is free */
    dsm_handle handle;
    uint64 id;
} Entry;

typedef struct Registry
{
    slock_t lock;
    pg_atomic_uint64 changes;
    Entry entries[MAX_RECORDINGS];
    int loaded_pids[FLEXIBLE_ARRAY_MEMBER];
} Registry;

Recording *recording;
Log *own_log;
pg_atomic_uint64 *recording_changes;
uint64 recording_changes_seen;

static Registry *registry;
static dsm_segment *segment;
static uint64 tied_id; /* of the recording that ends with this session */
static int max_log_kilobytes = 4 * 1024 * 1024;

void
recording_init(void)
{
    DefineCustomIntVariable("isolate.max_log_size", "Sets the disk space that a recording may use.",
                            "A recording that reaches it ends, and is incomplete.",
                            &max_log_kilobytes, max_log_kilobytes, 0, INT_MAX, PGC_SUSET,
                            GUC_UNIT_KB, NULL, NULL, NULL);
}

static void
attach_registry(void)
{
    Size size = offsetof(Registry, loaded_pids) + MaxBackends * sizeof(int);
    bool found;

    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    registry = ShmemInitStruct("isolate registry", size, &found);
    if (!found)
    {
        memset(registry, 0, size);
        SpinLockInit(&registry->lock);
        pg_atomic_init_u64(&registry->changes, 0);
    }
    LWLockRelease(AddinShmemInitLock);
    recording_changes = &registry->changes;
}

int *
recording_loaded_pids(void)
{
    if (!registry)
        attach_registry();
    return registry->loaded_pids;
}

/* Pass InvalidOid for a free entry.  The caller holds one of the two locks. */
static Entry *
find_entry(Oid database)
{
    for (int i = 0; i < MAX_RECORDINGS; i++)
        if (registry->entries[i].database == database)
            return &registry->entries[i];
    return NULL;
}

static void
set_entry(Entry *entry, Entry value)
{
    SpinLockAcquire(&registry->lock);
    *entry = value;
    SpinLockRelease(&registry->lock);
    pg_atomic_fetch_add_u64(&registry->changes, 1);
}

/* A callback, because the server also unmaps every segment as a backend exits. */
static void
forget_segment(dsm_segment *detached, Datum unused)
{
    segment = NULL;
    recording = NULL;
}

static void
adopt_segment(dsm_segment *mapped)
{
    Assert(!segment && GetNumberFromPGProc(MyProc) < MaxBackends);
    dsm_pin_mapping(mapped);
    on_dsm_detach(mapped, forget_segment, 0);
    segment = mapped;
    recording = dsm_segment_address(mapped);
    own_log = &recording->logs[GetNumberFromPGProc(MyProc)];
}

UNUSUAL void
recording_catch_up(void)
{
    if (!registry)
        attach_registry();

    uint64 changes = pg_atomic_read_u64(&registry->changes);

    if (!OidIsValid(MyDatabaseId))
        return;

    SpinLockAcquire(&registry->lock);
    Entry *found = find_entry(MyDatabaseId);
    Entry entry = found ? *found : (Entry){0};
    SpinLockRelease(&registry->lock);

    if (recording && recording->id != entry.id)
        dsm_detach(segment);
    if (!recording && found)
    {
        /* NULL means that it was discarded just now, which is another change. */
        dsm_segment *mapped = dsm_attach(entry.handle);

        if (mapped)
            adopt_segment(mapped);
    }
    recording_changes_seen = changes;
}

/*
 * In the database's directory, a file goes with DROP DATABASE, whoever runs that.  It is named like
 * a temporary table of a backend that cannot exist, so backups skip it and a restart removes it.
 */
static void
format_log_path(char path[MAXPGPATH], const char *directory, uint64 id, int log)
{
    snprintf(path, MAXPGPATH, "%.*s/t%d_" UINT64_FORMAT, MAXPGPATH / 2, directory,
             FIRST_FILE_NUMBER + log, id);
}

void
recording_log_path(char path[MAXPGPATH], int log)
{
    format_log_path(path, DatabasePath, recording->id, log);
}

static void
end_at(Recording *target, Moment moment)
{
    uint64 end = 0;

    Assert(moment != 0); /* which would mean that it is on */
    while (!pg_atomic_compare_exchange_u64(&target->end, &end, moment) && moment < end)
        ;
}

UNUSUAL void
recording_end_at(Moment moment)
{
    end_at(recording, moment);
}

/* Nobody is left to look for sessions without the library, so it cannot count as complete. */
static void
end_tied_recording(int code, Datum unused)
{
    if (!recording_is_on() || recording->id != tied_id)
        return;
    recording_add_gap("the session that started the recording ended without stopping it");
    recording_end_at(pg_atomic_read_u64(&recording->clock));
}

void
recording_end_with_session(void)
{
    if (tied_id == 0)
        before_shmem_exit(end_tied_recording, 0);
    tied_id = recording->id;
}

static void
discard_entry(Entry *entry)
{
    dsm_segment *mapped = dsm_find_mapping(entry->handle);
    dsm_handle handle = entry->handle;

    if (!mapped)
        mapped = dsm_attach(handle);

    Recording *old = dsm_segment_address(mapped);

    Assert(old->id == entry->id);

    /* A backend that spills after this sees the flag, and removes its own file. */
    pg_atomic_write_u32(&old->discarded, true);
    end_at(old, 1);
    for (int i = 0; i < old->nlogs; i++)
    {
        char path[MAXPGPATH];

        if (pg_atomic_read_u64(&old->logs[i].spilled) == 0)
            continue;
        format_log_path(path, entry->database == MyDatabaseId ? DatabasePath : old->directory,
                        old->id, i);
        unlink(path);
    }
    set_entry(entry, (Entry){0});
    dsm_detach(mapped);
    dsm_unpin_segment(handle);
}

void
recording_lock(void)
{
    recording_refresh();
    LockSharedObject(DatabaseRelationId, InvalidOid, 1, ExclusiveLock);
}

void
recording_unlock(void)
{
    UnlockSharedObject(DatabaseRelationId, InvalidOid, 1, ExclusiveLock);
}

/* The recordings of dropped databases go too. */
void
recording_discard_of(Oid database)
{
    for (int i = 0; i < MAX_RECORDINGS; i++)
    {
        Oid other = registry->entries[i].database;

        if (OidIsValid(other) &&
            (other == database || !SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(other))))
            discard_entry(&registry->entries[i]);
    }
    recording_refresh();
}

bool
recording_has_room(void)
{
    recording_discard_of(InvalidOid);
    return find_entry(MyDatabaseId) || find_entry(InvalidOid);
}

static void
lock_and_discard(void)
{
    recording_lock();
    if (recording_refresh() && recording->followed)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_IN_USE),
                        errmsg("this database is being recorded by \"isolate record\"")));
    recording_discard_of(MyDatabaseId);
}

UNUSUAL void
recording_discard(void)
{
    lock_and_discard();
    recording_unlock();
}

static void
initialize(Recording *new, bool by_session, const Baseline *baseline)
{
    memset(new, 0, offsetof(Recording, logs));
    new->id = pg_atomic_read_u64(&registry->changes) + 1;
    new->round = new->id << 32;
    new->by_session = by_session;
    new->max_bytes = (uint64) max_log_kilobytes * 1024;
    new->baseline = *baseline;
    strlcpy(new->directory, DatabasePath, sizeof(new->directory));
    new->nlogs = MaxBackends;
    SpinLockInit(&new->gap_lock);
    pg_atomic_init_u32(&new->retractions, 0);
    pg_atomic_init_u64(&new->new_sessions, 0);
    pg_atomic_init_u64(&new->spilled_bytes, 0);
    pg_atomic_init_u32(&new->discarded, false);
    pg_atomic_init_u64(&new->end, 0);
    pg_atomic_init_u64(&new->clock, 1);
    for (int i = 0; i < new->nlogs; i++)
    {
        pg_atomic_init_u64(&new->logs[i].written, 0);
        pg_atomic_init_u64(&new->logs[i].spilled, 0);
        pg_atomic_init_u64(&new->logs[i].in_flight, 0);
        pg_atomic_init_u32(&new->logs[i].pace, PACE_UNPREPARED);
        new->logs[i].last = new->logs[i].reserved = 0;
        new->logs[i].file_size = new->logs[i].lead = 0;
        new->logs[i].stranger = 0;
    }
}

void
recording_create(bool by_session, const Baseline *baseline)
{
    lock_and_discard();

    Entry *entry = find_entry(InvalidOid);

    if (!entry)
        ereport(ERROR, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                        errmsg("too many databases hold a recording"),
                        errdetail("The limit is %d.", MAX_RECORDINGS),
                        errhint("Call isolate.reset() in a database that is done with its own.")));

    dsm_segment *created = dsm_create(offsetof(Recording, logs) + MaxBackends * sizeof(Log), 0);

    initialize(dsm_segment_address(created), by_session, baseline);
    dsm_pin_segment(created);
    adopt_segment(created);
    set_entry(entry, (Entry){MyDatabaseId, dsm_segment_handle(created), recording->id});
    recording_unlock();
}

UNUSUAL void
recording_add_gap(const char *format, ...)
{
    char reason[GAP_SIZE * 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    reason[pg_mbcliplen(reason, (int) strlen(reason), GAP_SIZE - 1)] = '\0';

    int known = recording_count_gaps();

    for (int i = 0; i < known; i++)
        if (strcmp(recording->gaps[i], reason) == 0)
            return;

    SpinLockAcquire(&recording->gap_lock);
    if (recording->ngaps < MAX_GAPS)
    {
        const char *text = recording->ngaps < MAX_GAPS - 1 ? reason : "there are further gaps";

        strlcpy(recording->gaps[recording->ngaps++], text, GAP_SIZE);
    }
    SpinLockRelease(&recording->gap_lock);
}

void
recording_forget_gaps(void)
{
    SpinLockAcquire(&recording->gap_lock);
    recording->ngaps = 0;
    SpinLockRelease(&recording->gap_lock);
}

int
recording_count_gaps(void)
{
    SpinLockAcquire(&recording->gap_lock);
    int count = recording->ngaps;
    SpinLockRelease(&recording->gap_lock);

    return count;
}

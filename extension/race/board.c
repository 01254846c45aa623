/*
 * A board is a pinned segment, so that it outlives a conductor that is killed.  It is
 * no part of a recording, which may end early: the log of old rows must not.
 *
 * Locks: the registry's spinlock protects its entries.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "miscadmin.h"
#include "storage/dsm.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "hot.h"
#include "race/board.h"

#define MAX_BOARDS 32
#define LEASE (30 * USECS_PER_SEC)

/* Requests that have lost their conductor are over after this much quiet, or this long. */
#define LAST_QUIET USECS_PER_SEC
#define LONGEST_END (10 * USECS_PER_SEC)

typedef struct Listing
{
    Oid database; /* invalid if it is free */
    dsm_handle handle;
} Listing;

typedef struct Registry
{
    slock_t lock;
    pg_atomic_uint32 version;
    Listing listings[MAX_BOARDS];
} Registry;

Board *board;
bool board_was_entered;
pg_atomic_uint32 *board_version;
uint32 board_version_seen;

static Registry *registry;
static dsm_segment *segment;

static void
attach_registry(void)
{
    bool found;

    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    registry = ShmemInitStruct("isolate boards", sizeof(Registry), &found);
    if (!found)
    {
        memset(registry, 0, sizeof(Registry));
        SpinLockInit(&registry->lock);
        pg_atomic_init_u32(&registry->version, 0);
    }
    LWLockRelease(AddinShmemInitLock);
    board_version = &registry->version;
}

/* Replaces the first listing of that database, if there is one. */
static bool
replace_listing(Oid database, Listing listing)
{
    int i = 0;

    SpinLockAcquire(&registry->lock);
    while (i < MAX_BOARDS && registry->listings[i].database != database)
        i++;
    if (i < MAX_BOARDS)
        registry->listings[i] = listing;
    SpinLockRelease(&registry->lock);
    pg_atomic_fetch_add_u32(&registry->version, 1);
    return i < MAX_BOARDS;
}

/* The server also unmaps every segment as a backend exits, once its transaction is over. */
static void
leave(dsm_segment *detached, Datum unused)
{
    Slot *slot = &board->slots[GetNumberFromPGProc(MyProc)];

    slot->side = NO_SIDE;
    slot->has_writes = slot->waited = false;
    board_set_state(slot, SLOT_IDLE);
    if (board->conductor_pid == MyProcPid)
        pg_atomic_write_u64(&board->lease,
                            Min(GetCurrentTimestamp(), pg_atomic_read_u64(&board->lease)));
    segment = NULL;
    board = NULL;
}

static void
adopt(dsm_segment *mapped)
{
    dsm_pin_mapping(mapped);
    on_dsm_detach(mapped, leave, 0);
    segment = mapped;
    board = dsm_segment_address(mapped);
}

UNUSUAL void
board_catch_up(void)
{
    dsm_handle handle = DSM_HANDLE_INVALID;

    if (!registry)
        attach_registry();
    if (!OidIsValid(MyDatabaseId))
        return;

    uint32 version = pg_atomic_read_u32(&registry->version);

    SpinLockAcquire(&registry->lock);
    for (int i = 0; i < MAX_BOARDS; i++)
        if (registry->listings[i].database == MyDatabaseId)
            handle = registry->listings[i].handle;
    SpinLockRelease(&registry->lock);

    if (segment && dsm_segment_handle(segment) != handle)
        dsm_detach(segment);

    dsm_segment *mapped = !segment && handle != DSM_HANDLE_INVALID ? dsm_attach(handle) : NULL;

    if (mapped)
        adopt(mapped);
    board_version_seen = version;
}

void
board_discard(void)
{
    if (!board_refresh())
        return;
    board->mover = NO_SIDE;
    replace_listing(MyDatabaseId, (Listing){0});
    dsm_unpin_segment(dsm_segment_handle(segment));
    board_refresh();
}

void
board_create(Oid log)
{
    board_discard();

    dsm_segment *created = dsm_create(offsetof(Board, slots) + MaxBackends * sizeof(Slot), 0);
    Board *new = dsm_segment_address(created);

    memset(new, 0, offsetof(Board, entries));
    new->log = log;
    new->conductor = GetNumberFromPGProc(MyProc);
    new->conductor_pid = MyProcPid;
    new->mover = NO_SIDE;
    pg_atomic_init_u64(&new->lease, GetCurrentTimestamp() + LEASE);
    pg_atomic_init_u64(&new->last_activity, 0);
    pg_atomic_init_u64(&new->last_shape, 0);
    pg_atomic_init_u32(&new->changes, 0);
    pg_atomic_init_u32(&new->numbers, 0);
    pg_atomic_init_u32(&new->steps, 0);
    for (int side = 0; side < ALL_SIDES; side++)
        new->awaits_first[side] = true;
    SpinLockInit(&new->lock);
    for (int i = 0; i < MaxBackends; i++)
    {
        new->slots[i] = (Slot){.side = NO_SIDE};
        pg_atomic_init_u32(&new->slots[i].state, SLOT_IDLE);
    }
    if (!replace_listing(InvalidOid, (Listing){MyDatabaseId, dsm_segment_handle(created)}))
        ereport(ERROR, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                        errmsg("requests are being raced in too many databases"),
                        errdetail("The limit is %d.", MAX_BOARDS)));
    dsm_pin_segment(created);
    adopt(created);
}

bool
board_enter(void)
{
    if (!superuser())
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("only a superuser can race requests")));
    board_was_entered = true;
    return board_refresh() != NULL;
}

void
board_conduct(void)
{
    if (!board_enter() || board->conductor_pid != MyProcPid)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("this session is not racing requests")));
    if (board->mover != NO_SIDE && board_lease_has_run_out())
        ereport(ERROR, (errcode(ERRCODE_QUERY_CANCELED),
                        errmsg("the client was silent for too long, so the requests were let go")));
    pg_atomic_write_u64(&board->lease, GetCurrentTimestamp() + LEASE);
}

bool
board_lease_has_run_out(void)
{
    return GetCurrentTimestamp() >= (TimestampTz) pg_atomic_read_u64(&board->lease);
}

bool
board_is_abandoned(void)
{
    TimestampTz lease = (TimestampTz) pg_atomic_read_u64(&board->lease);
    TimestampTz last = (TimestampTz) pg_atomic_read_u64(&board->last_activity);

    return GetCurrentTimestamp() > Min(Max(lease, last) + LAST_QUIET, lease + LONGEST_END);
}

void
board_set_state(Slot *slot, SlotState state)
{
    pg_atomic_fetch_add_u32(&board->changes, 1);
    pg_atomic_write_u32(&slot->state, state);
    pg_atomic_fetch_add_u32(&board->changes, 1);
    if (state != SLOT_RUNNING)
        SetLatch(&GetPGProcByNumber(board->conductor)->procLatch);
}

bool
board_passes(uint64 shape)
{
    bool found = false;

    SpinLockAcquire(&board->lock);
    for (int i = 0; i < board->npassed; i++)
        found |= board->passed[i] == shape;
    SpinLockRelease(&board->lock);
    return found;
}

void
board_add_entry(Entry *entry, const char *sql, const char *parameters)
{
    Size sql_size = strlen(sql) + 1;
    Size parameters_size = strlen(parameters) + 1;

    entry->size = MAXALIGN(offsetof(Entry, texts) + sql_size + parameters_size);
    SpinLockAcquire(&board->lock);
    if (board->used + entry->size <= ENTRY_BYTES)
    {
        Entry *copy = memcpy((char *) board->entries + board->used, entry, offsetof(Entry, texts));

        memcpy(copy->texts, sql, sql_size);
        memcpy(copy->texts + sql_size, parameters, parameters_size);
        board->used += entry->size;
    }
    else
        board->overflowed |= entry->side != NO_SIDE;
    SpinLockRelease(&board->lock);
}

void
board_note_foreign_change(Oid table)
{
    int i = 0;

    SpinLockAcquire(&board->lock);
    while (i < Min(board->nforeign, MAX_FOREIGN_TABLES) && board->foreign[i] != table)
        i++;
    if (i == board->nforeign && board->nforeign++ < MAX_FOREIGN_TABLES)
        board->foreign[i] = table;
    SpinLockRelease(&board->lock);
}

bool
board_has_foreign_change(Oid table)
{
    SpinLockAcquire(&board->lock);

    int count = board->nforeign;

    SpinLockRelease(&board->lock);
    for (int i = 0; i < Min(count, MAX_FOREIGN_TABLES); i++)
        if (board->foreign[i] == table ||
            list_member_oid(get_partition_ancestors(board->foreign[i]), table))
            return true;
    return count > MAX_FOREIGN_TABLES;
}

/*
 * The functions with which the client conducts "isolate race".  They hold sessions and
 * write rows unchecked, so CREATE EXTENSION does not install them.  The client declares
 * them while it runs, and only a superuser can call them.
 */
#include "postgres.h"

#include <signal.h>

#include "access/htup_details.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "api/result.h"
#include "capture/table.h"
#include "compat.h"
#include "log/locktable.h"
#include "log/recording.h"
#include "race/board.h"

#define STOP_POLL_MILLISECONDS 5

SQL_FUNCTION(isolate_race_begin);
SQL_FUNCTION(isolate_race_end);
SQL_FUNCTION(isolate_race_observe);
SQL_FUNCTION(isolate_race_stop);
SQL_FUNCTION(isolate_race_pass);
SQL_FUNCTION(isolate_race_probe);
SQL_FUNCTION(isolate_race_command);
SQL_FUNCTION(isolate_race_entries);

static void
wait_a_little(int milliseconds)
{
    (void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
                     PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

/* (log regclass) */
Datum
isolate_race_begin(PG_FUNCTION_ARGS)
{
    board_enter();
    recording_discard();
    board_create(PG_GETARG_OID(0));
    PG_RETURN_VOID();
}

Datum
isolate_race_end(PG_FUNCTION_ARGS)
{
    board_enter();
    recording_discard();
    board_discard();
    PG_RETURN_VOID();
}

/* Releases that side; or, if nothing is to be held, all. */
static void
steer(int mover, int turn, uint32 mode)
{
    board->turn = turn;
    board->mode = mode;
    board->mover = Max(NO_SIDE, Min(mover, CHECK_SIDE));
    for (int side = 0; board->mover == NO_SIDE && side < ALL_SIDES; side++)
        board->awaits_first[side] = true;
    pg_memory_barrier();

    /* All are marked before any wakes, lest one that is quick be held again and released twice. */
    List *released = NIL;
    ListCell *cell;

    for (int i = 0; i < MaxBackends; i++)
        if (pg_atomic_read_u32(&board->slots[i].state) >= SLOT_PAUSED &&
            (board->slots[i].side == board->mover || !(board->mode & TURN_HOLDS)))
            released = lappend_int(released, i);
    foreach(cell, released)
    {
        Slot *slot = &board->slots[lfirst_int(cell)];
        uint32 state = pg_atomic_read_u32(&slot->state);

        if (state >= SLOT_PAUSED)
            pg_atomic_compare_exchange_u32(&slot->state, &state,
                                           state == SLOT_PAUSED ? SLOT_RUNNING : SLOT_IDLE);
        SetLatch(&GetPGProcByNumber(lfirst_int(cell))->procLatch);
    }
}

/* Is the backend waiting for a lock that the other request has? */
static bool
waits_for_rival(const PGPROC *proc, int side)
{
    if (proc->databaseId != MyDatabaseId ||
        *(volatile const ProcWaitStatus *) &proc->waitStatus != PROC_WAIT_STATUS_WAITING)
        return false;
    foreach_ptr(const PGPROC, blocker, locktable_blockers(proc->pid))
    {
        Slot *slot = blocker ? &board->slots[GetNumberFromPGProc(blocker)] : NULL;

        if (slot && slot->side != NO_SIDE &&
            (slot->side != side || pg_atomic_read_u32(&slot->state) >= SLOT_PAUSED))
            return true;
    }
    return false;
}

typedef struct Census
{
    int running;
    int writing; /* backends with writes that are not yet committed */
    int held[ALL_SIDES];
    int blocked[ALL_SIDES];
} Census;

static void
count_slot(Census *census, Slot *slot, const PGPROC *proc)
{
    uint32 state = pg_atomic_read_u32(&slot->state);
    int side = state == SLOT_IDLE ? board->mover : slot->side;

    census->writing += slot->has_writes;
    if (side == NO_SIDE)
        return;
    if (state >= SLOT_PAUSED)
        census->held[side]++;
    else if (!waits_for_rival(proc, side))
        census->running += state == SLOT_RUNNING;
    else if (state == SLOT_RUNNING || proc->wait_event_info == (PG_WAIT_LOCK | LOCKTAG_RELATION))
    {
        /* A table's lock is taken by the parser, before the backend has claimed a side. */
        slot->side = side;
        slot->waited = true;
        pg_atomic_compare_exchange_u32(&slot->state, &state, SLOT_RUNNING);
        census->blocked[side]++;
    }
}

/* It holds for one moment: a backend that wakes another changes its own slot afterwards. */
static Census
take_census(void)
{
    for (;;)
    {
        uint32 changes = pg_atomic_read_u32(&board->changes);
        Census census = {0};

        pg_memory_barrier();
        for (int i = 0; i < MaxBackends; i++)
            count_slot(&census, &board->slots[i], GetPGProcByNumber(i));
        pg_memory_barrier();
        if (changes == pg_atomic_read_u32(&board->changes))
            return census;
        CHECK_FOR_INTERRUPTS();
    }
}

/*
 * (milliseconds int, side int, turn int, mode int) steers, unless the side is null.  Then it waits
 * up to that long for a change, and returns a list of numbers.
 */
Datum
isolate_race_observe(PG_FUNCTION_ARGS)
{
    board_conduct();
    if (!PG_ARGISNULL(1))
    {
        ResetLatch(MyLatch);
        steer(PG_GETARG_INT32(1), PG_GETARG_INT32(2), PG_GETARG_INT32(3));
    }
    if (PG_GETARG_INT32(0) > 0)
        wait_a_little(PG_GETARG_INT32(0));

    Census census = take_census();

    PG_RETURN_TEXT_P(cstring_to_text(
        psprintf("%d %d %d %d %d %d %u " UINT64_FORMAT, census.running, census.writing,
                 census.held[0], census.held[1], census.blocked[0], census.blocked[1],
                 pg_atomic_read_u32(&board->steps), pg_atomic_read_u64(&board->last_shape))));
}

/* Says whether any backend may yet commit a request's write, and signals each such one. */
static bool
signal_unfinished(int number)
{
    bool any = false;

    for (int i = 0; i < MaxBackends; i++)
    {
        Slot *slot = &board->slots[i];

        if (!slot->has_writes && pg_atomic_read_u32(&slot->state) == SLOT_IDLE)
            continue;
        if (BackendPidGetProc(slot->pid) == GetPGProcByNumber(i))
            any |= kill(slot->pid, number) == 0;
    }
    return any;
}

/* Lets requests that cannot be waited for run out, and then ends the backends that have not. */
Datum
isolate_race_stop(PG_FUNCTION_ARGS)
{
    if (!board_enter())
        PG_RETURN_VOID();
    if (!board_lease_has_run_out())
        pg_atomic_write_u64(&board->lease, GetCurrentTimestamp());
    while (board->mover != NO_SIDE && !board_is_abandoned())
        wait_a_little(STOP_POLL_MILLISECONDS);
    board->mover = NO_SIDE;
    pg_memory_barrier();
    while (signal_unfinished(SIGTERM))
        wait_a_little(STOP_POLL_MILLISECONDS);
    PG_RETURN_VOID();
}

/* (shape bigint) */
Datum
isolate_race_pass(PG_FUNCTION_ARGS)
{
    board_conduct();
    SpinLockAcquire(&board->lock);
    if (board->npassed < MAX_PASSED)
        board->passed[board->npassed++] = PG_GETARG_INT64(0);
    SpinLockRelease(&board->lock);
    PG_RETURN_VOID();
}

/* (shape bigint, milliseconds int) holds that poller for up to so long, while a request runs. */
Datum
isolate_race_probe(PG_FUNCTION_ARGS)
{
    board_conduct();
    board->probed_shape = PG_GETARG_INT64(0);
    board->probe_end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PG_GETARG_INT32(1));
    PG_RETURN_VOID();
}

/* (process_group int) is that of a command which has just started. */
Datum
isolate_race_command(PG_FUNCTION_ARGS)
{
    board_conduct();
    for (int i = ALL_SIDES - 1; i > 0; i--)
        board->command_groups[i] = board->command_groups[i - 1];
    board->command_groups[0] = PG_GETARG_INT32(0);
    PG_RETURN_VOID();
}

static char *
name_of(Oid table)
{
    HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));

    return tuple ? table_name((Form_pg_class) GETSTRUCT(tuple)) : psprintf("%u", table);
}

/* Their names, one to a line; or "*" if they did not all fit. */
static void
put_tables(ResultSet *result, const TableSet *set)
{
    StringInfoData names;

    initStringInfo(&names);
    for (int i = 0; i < set->count && set->count <= MAX_ENTRY_TABLES; i++)
        appendStringInfo(&names, "%s%s", i > 0 ? "\n" : "", name_of(set->tables[i]));
    put_text(result, set->count > MAX_ENTRY_TABLES ? "*" : names.data);
}

static void
put_entry(ResultSet *result, const Entry *entry)
{
    const int64 numbers[] = {entry->number,        entry->side,          entry->pid,
                             entry->first_turn,    entry->last_turn,     entry->flags,
                             (int64) entry->shape, (int64) entry->client};

    for (Size i = 0; i < lengthof(numbers); i++)
        put_count(result, numbers[i]);
    put_text(result, entry->texts);
    put_text(result, entry->texts + strlen(entry->texts) + 1);
    put_text(result, entry->sqlstate);
    put_tables(result, &entry->read);
    put_tables(result, &entry->written);
    result_end_row(result);
}

/* Takes the entries off the board. */
Datum
isolate_race_entries(PG_FUNCTION_ARGS)
{
    ResultSet result;
    bool overflowed = false;

    board_conduct();
    result_begin(&result, fcinfo);
    for (Size done = 0, used = 1; done != used;)
    {
        SpinLockAcquire(&board->lock);
        used = board->used;
        overflowed |= board->overflowed;
        board->overflowed = false;
        if (used == done)
            board->used = 0;
        SpinLockRelease(&board->lock);
        if (done < used)
        {
            const Entry *entry = (const Entry *) ((char *) board->entries + done);

            put_entry(&result, entry);
            done += entry->size;
            used = 0;
        }
    }
    if (overflowed)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("the requests ran too many statements to be raced")));
    return result_end(&result);
}

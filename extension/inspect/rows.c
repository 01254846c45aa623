/*
 * A transaction has one lock on a row, the strongest that it has taken and not
 * rolled back.  The lock follows the row from version to version.
 *
 * A client looks after every step, so an open transaction's holdings are kept
 * from one look to the next, and only its new events are taken in.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/lockoptions.h"
#include "storage/lockdefs.h"
#include "utils/memutils.h"

#include "compat.h"
#include "history/chains.h"
#include "inspect/rows.h"

#define ROW_MODES (LockTupleExclusive + 1)

/* The first version of a row that the recording met. */
typedef struct RowName
{
    uint64 tid;
    TransactionId xmin;
    Oid table;
} RowName;

typedef struct Held
{
    RowName name;
    VersionId version;
    LockTupleMode mode;
    int step;
    Lock *lock; /* valid only while it is among a party's awaited_rows */
} Held;

/* How many rows of a table are held in each mode, and the last step that took one. */
typedef struct Tally
{
    Oid table;
    int64 counts[ROW_MODES];
    int steps[ROW_MODES];
} Tally;

typedef struct Holdings
{
    const Transaction *transaction;
    MemoryContext memory; /* of all this */
    HTAB *by_name;        /* of Held */
    List *in_order;
    List *tallies;
    int locks_read;
    int versions_read;
    const Moment *last_undone; /* of the last one taken in; any rollback includes it */
} Holdings;

static const Version *
find_version(Oid table, VersionId version)
{
    return chains_find(map_get(&history->tables, table, 0), version);
}

static RowName
name_row(Oid table, VersionId version)
{
    const Version *known = find_version(table, version);

    if (known)
        version = ((const Version *) known->row->versions.items[0])->id;
    return (RowName){(uint64) ItemPointerGetBlockNumber(&version.tid) << 16 | version.tid.ip_posid,
                     version.xmin, table};
}

static bool
stands(const Scene *scene, Moment made, Moment undone)
{
    return made < scene->moment && (!undone || undone > scene->moment);
}

static Tally *
tally_of(List **tallies, Oid table)
{
    foreach_ptr(Tally, tally, *tallies)
        if (tally->table == table)
            return tally;

    Tally *tally = palloc0(sizeof(Tally));

    tally->table = table;
    *tallies = lappend(*tallies, tally);
    return tally;
}

static void
hold(Holdings *holdings, Oid table, VersionId version, LockTupleMode mode, int step)
{
    RowName name = name_row(table, version);
    Tally *tally = tally_of(&holdings->tallies, table);
    bool found;
    Held *held = hash_search(holdings->by_name, &name, HASH_ENTER, &found);

    if (found && held->mode >= mode)
        return;
    if (found)
        tally->counts[held->mode]--;
    else
        holdings->in_order = lappend(holdings->in_order, held);
    *held = (Held){name, version, mode, step};
    tally->counts[mode]++;
    tally->steps[mode] = step;
}

static void
take_lock(const Scene *scene, Holdings *holdings, const RowLock *lock)
{
    const RowLockEvent *event = lock->event;

    if (!event->granted || !stands(scene, event->event.moment, lock->undone))
        return;
    hold(holdings, event->table, event->row, event->mode, lock->statement->step);
    holdings->last_undone = &lock->undone;
}

static void
take_write(const Scene *scene, Holdings *holdings, const Version *version)
{
    const WriteEvent *event = version->event;
    bool deletes = event->operation == OPERATION_DELETE;

    if ((!deletes && event->operation != OPERATION_UPDATE) || event->attempted ||
        !stands(scene, event->event.moment, version->undone))
        return;
    hold(holdings, event->table, event->old, deletes ? LockTupleExclusive : event->lock,
         version->statement->step);
    holdings->last_undone = &version->undone;
}

/* Locks and writes, in the order in which they happened. */
static void
take_news(const Scene *scene, Holdings *holdings)
{
    const Vector *locks = &holdings->transaction->row_locks;
    const Vector *versions = &holdings->transaction->versions;

    for (;;)
    {
        const RowLock *lock =
            holdings->locks_read < locks->count ? locks->items[holdings->locks_read] : NULL;
        const Version *version = holdings->versions_read < versions->count
                                     ? versions->items[holdings->versions_read]
                                     : NULL;

        if (!lock && !version)
            return;
        if (lock && (!version || lock->event->event.moment < version_moment(version)))
        {
            take_lock(scene, holdings, lock);
            holdings->locks_read++;
        }
        else
        {
            take_write(scene, holdings, version);
            holdings->versions_read++;
        }
        CHECK_FOR_INTERRUPTS();
    }
}

static Holdings *
new_holdings(const Transaction *transaction, MemoryContext parent)
{
    MemoryContext memory = AllocSetContextCreate(parent, "isolate holdings", ALLOCSET_SMALL_SIZES);
    HASHCTL layout = {.keysize = sizeof(RowName), .entrysize = sizeof(Held), .hcxt = memory};
    Holdings *holdings = MemoryContextAlloc(memory, sizeof(Holdings));

    *holdings = (Holdings){
        transaction, memory,
        hash_create("isolate row locks", 16, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
    return holdings;
}

/* Drops, on the way, those that a rollback or their transaction's end has outdated. */
static Holdings *
kept_holdings(const Transaction *transaction)
{
    Holdings *own = NULL;

    for (int i = history->holdings.count - 1; i >= 0; i--)
    {
        Holdings *kept = history->holdings.items[i];

        if (kept->transaction->end || (kept->last_undone && *kept->last_undone))
        {
            vector_remove(&history->holdings, kept);
            MemoryContextDelete(kept->memory);
        }
        else if (kept->transaction == transaction)
            own = kept;
    }
    if (!own)
        vector_push(&history->holdings, own = new_holdings(transaction, history_memory));
    return own;
}

static Holdings *
holdings_of(const Scene *scene, Party *party)
{
    if (party->rows)
        return party->rows;
    party->rows = scene->moment == MOMENT_NOW && !party->transaction->end
                      ? kept_holdings(party->transaction)
                      : new_holdings(party->transaction, CurrentMemoryContext);

    MemoryContext caller = MemoryContextSwitchTo(party->rows->memory);

    take_news(scene, party->rows);
    MemoryContextSwitchTo(caller);
    return party->rows;
}

static Lock *
add_held(Scene *scene, Party *party, const Held *held)
{
    Lock *lock = scene_add(scene, party, KIND_ROW, (int) held->mode);

    lock->step = held->step;
    scene_aim_at_row(scene, lock, held->name.table, held->version);
    return lock;
}

const RowLock *
rows_last_attempt(const Scene *scene, const Party *party)
{
    for (int i = party->transaction ? party->transaction->row_locks.count - 1 : -1; i >= 0; i--)
    {
        const RowLock *lock = party->transaction->row_locks.items[i];

        if (!lock->event->granted && stands(scene, lock->event->event.moment, lock->undone))
            return lock;
    }
    return NULL;
}

/* An insert takes no row lock, but a check of the same key waits for it all the same. */
static Lock *
uncommitted_write(Scene *scene, Party *holder, const RowLockEvent *check)
{
    const Version *met = find_version(check->table, check->row);

    for (int i = met ? met->row->versions.count - 1 : -1; i >= 0; i--)
    {
        const Version *version = met->row->versions.items[i];

        if (!version->write || version->write->transaction != holder->transaction ||
            !stands(scene, version_moment(version), version->undone))
            continue;

        Lock *lock = scene_add(scene, holder, KIND_KEY, ExclusiveLock);

        lock->step = version->statement->step;
        scene_aim_at_row(scene, lock, check->table, check->row);
        return lock;
    }
    return NULL;
}

Lock *
rows_obstacle(Scene *scene, Party *holder, const RowLock *attempt)
{
    const RowLockEvent *event = attempt->event;

    if (!holder->transaction)
        return NULL;
    if (event->mode == ROW_KEY_CHECK)
        return uncommitted_write(scene, holder, event);

    RowName name = name_row(event->table, event->row);
    Held *held = hash_search(holdings_of(scene, holder)->by_name, &name, HASH_FIND, NULL);

    if (!held)
        return NULL;
    if (!list_member_ptr(holder->awaited_rows, held))
    {
        holder->awaited_rows = lappend(holder->awaited_rows, held);
        held->lock = add_held(scene, holder, held);
    }
    return held->lock;
}

static void
add_rest(Scene *scene, Party *party, const Tally *all, const Tally *named)
{
    for (int mode = 0; mode < ROW_MODES; mode++)
    {
        int64 count = all->counts[mode] - named->counts[mode];

        if (count == 0)
            continue;

        Lock *lock = scene_add(scene, party, KIND_ROW, mode);

        lock->step = all->steps[mode];
        lock->table_name = scene_relation(scene, all->table)->name;
        lock->target = psprintf(INT64_FORMAT " more row%s of %s", count, count == 1 ? "" : "s",
                                lock->table_name);
    }
}

void
rows_add(Scene *scene, Party *party, int limit)
{
    const Transaction *transaction = party->transaction;
    List *named = NIL; /* of Tally */

    if (!transaction || transaction->row_locks.count + transaction->versions.count == 0)
        return;

    const Holdings *holdings = holdings_of(scene, party);

    foreach_ptr(const Held, held, party->awaited_rows)
        tally_of(&named, held->name.table)->counts[held->mode]++;
    for (int i = 0; i < Min(limit, list_length(holdings->in_order)); i++)
    {
        const Held *held = list_nth(holdings->in_order, i);

        if (list_member_ptr(party->awaited_rows, held))
            continue;
        add_held(scene, party, held);
        tally_of(&named, held->name.table)->counts[held->mode]++;
    }
    foreach_ptr(const Tally, tally, holdings->tallies)
        add_rest(scene, party, tally, tally_of(&named, tally->table));
}

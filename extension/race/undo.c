/*
 * A row's image is a tuple with every value fetched and decompressed, so that equal rows
 * have equal bytes wherever they lie.  A row is deleted only if it still has those bytes,
 * which is what keeps another session's write from being undone.
 *
 * A row goes back by a deletion and an insertion, so no chain leads from the one version to
 * the other.  A statement with an older snapshot would take the row for gone, and do nothing.
 * So writers are kept out of the table, and wait before they take their snapshots.  If one is
 * in it already, the deletion is marked as PostgreSQL marks a move to another partition, and
 * a statement that meets it fails with a serialization error.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "capture/audit.h"
#include "capture/protection.h"
#include "capture/table.h"
#include "compat.h"
#include "race/board.h"
#include "race/undo.h"

#define LOG_COLUMNS 9

#define LOCK_TRIES 50
#define LOCK_RETRY_MICROSECONDS 1000

static TableAmRoutine heap;
static WriteObserver observe;

static int32
layout_of(Relation table)
{
    TupleDesc columns = RelationGetDescr(table);
    uint32 hash = 0;

    for (int i = 0; i < columns->natts; i++)
        hash = hash_combine(hash, hash_bytes_uint32(TupleDescAttr(columns, i)->atttypid));
    return (int32) hash;
}

static bytea *
image_of(Relation table, TupleTableSlot *slot)
{
    TupleDesc columns = RelationGetDescr(table);
    Datum *values = palloc0(columns->natts * sizeof(Datum));
    bool *nulls = palloc(columns->natts * sizeof(bool));

    slot_getallattrs(slot);
    for (int i = 0; i < columns->natts; i++)
    {
        Form_pg_attribute column = TupleDescAttr(columns, i);

        nulls[i] = slot->tts_isnull[i] || column->attisdropped;
        if (!nulls[i])
            values[i] = column->attlen == -1
                            ? PointerGetDatum(PG_DETOAST_DATUM(slot->tts_values[i]))
                            : slot->tts_values[i];
    }

    HeapTuple tuple = heap_form_tuple(columns, values, nulls);
    bytea *image = palloc(VARHDRSZ + tuple->t_len);

    SET_VARSIZE(image, VARHDRSZ + tuple->t_len);
    memcpy(VARDATA(image), tuple->t_data, tuple->t_len);
    return image;
}

static void
add_record(const Author *author, Oid relation, int32 layout, int32 sign, ItemPointer location,
           const bytea *image)
{
    Datum values[LOG_COLUMNS] = {Int32GetDatum(author->entry),
                                 UInt64GetDatum(author->client),
                                 BoolGetDatum(author->is_stranger),
                                 UInt64GetDatum(author->shape),
                                 ObjectIdGetDatum(relation),
                                 Int32GetDatum(layout),
                                 Int32GetDatum(sign),
                                 PointerGetDatum(location),
                                 PointerGetDatum(image)};
    bool nulls[LOG_COLUMNS] = {
        [2] = author->is_worker && !author->is_stranger, [LOG_COLUMNS - 2] = !location, !image};
    Relation log = table_open(board->log, RowExclusiveLock);

    simple_heap_insert(log, heap_form_tuple(RelationGetDescr(log), values, nulls));
    audit_count(board->log, 1);
    table_close(log, NoLock);
}

void
undo_log_draw(const Author *author, Oid sequence)
{
    add_record(author, sequence, 0, 0, NULL, NULL);
}

/* A version never changes, so the old one can be read after it has been replaced. */
static void
log_row(Relation table, const Author *author, TupleTableSlot *new, ItemPointer old)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "isolate undo", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    TupleTableSlot *slot = new ? new : table_slot_create(table, NULL);

    if (!new && !heap.tuple_fetch_row_version(table, old, SnapshotAny, slot))
        elog(ERROR, "could not fetch a row that was just replaced");
    add_record(author, RelationGetRelid(table), layout_of(table), new ? 1 : -1, &slot->tts_tid,
               image_of(table, slot));
    if (!new)
        ExecDropSingleTupleTableSlot(slot);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

static void
note_write(Relation table, ItemPointer old, TupleTableSlot *new)
{
    const Author *author = board && table_is_recorded(table->rd_rel)
                               ? observe(RelationGetRelid(table), old == NULL)
                               : NULL;

    if (author && old)
        log_row(table, author, NULL, old);
    if (author && new)
        log_row(table, author, new, NULL);
}

static void
on_insert(Relation table, TupleTableSlot *slot, CommandId command, int options,
          struct BulkInsertStateData *bulk)
{
    heap.tuple_insert(table, slot, command, options, bulk);
    note_write(table, NULL, slot);
}

static void
on_complete_speculative(Relation table, TupleTableSlot *slot, uint32 token, bool succeeded)
{
    heap.tuple_complete_speculative(table, slot, token, succeeded);
    if (succeeded)
        note_write(table, NULL, slot);
}

static void
on_multi_insert(Relation table, TupleTableSlot **slots, int nslots, CommandId command, int options,
                struct BulkInsertStateData *bulk)
{
    heap.multi_insert(table, slots, nslots, command, options, bulk);
    for (int i = 0; i < nslots; i++)
        note_write(table, NULL, slots[i]);
}

static TM_Result
on_update(Relation table, ItemPointer old, TupleTableSlot *slot, CommandId command,
          Snapshot snapshot, Snapshot crosscheck, bool wait, TM_FailureData *failure,
          LockTupleMode *mode, TU_UpdateIndexes *update_indexes)
{
    ItemPointerData replaced = *old;
    TM_Result result = heap.tuple_update(table, old, slot, command, snapshot, crosscheck, wait,
                                         failure, mode, update_indexes);

    if (result == TM_Ok)
        note_write(table, &replaced, slot);
    return result;
}

static TM_Result
on_delete(Relation table, ItemPointer old, CommandId command, Snapshot snapshot,
          Snapshot crosscheck, bool wait, TM_FailureData *failure, bool moves)
{
    TM_Result result =
        heap.tuple_delete(table, old, command, snapshot, crosscheck, wait, failure, moves);

    if (result == TM_Ok)
        note_write(table, old, NULL);
    return result;
}

/* capture/heap.c says why the routine itself is changed. */
void
undo_intercept(WriteObserver observer)
{
    TableAmRoutine *routine = unconstify(TableAmRoutine *, GetHeapamTableAmRoutine());

    if (!protection_lift(routine, sizeof(*routine), true))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("the system does not let isolate intercept writes")));
    observe = observer;
    heap = *routine;
    routine->tuple_insert = on_insert;
    routine->tuple_complete_speculative = on_complete_speculative;
    routine->multi_insert = on_multi_insert;
    routine->tuple_update = on_update;
    routine->tuple_delete = on_delete;
    protection_lift(routine, sizeof(*routine), false);
}

static void
refuse(Relation table, const char *what)
{
    ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("another session has %s table %s", what, table_name(table->rd_rel))));
}

/* It joins no queue, since a writer may be idle in its transaction, or wait for this one. */
Relation
undo_open(Oid table)
{
    LOCKTAG tag;

    SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
    for (int tries = 0; tries < LOCK_TRIES && !LOCK_IS_HELD(&tag, RowExclusiveLock) &&
                        !ConditionalLockRelationOid(table, ExclusiveLock);
         tries++)
    {
        pg_usleep(LOCK_RETRY_MICROSECONDS);
        CHECK_FOR_INTERRUPTS();
    }
    return try_table_open(table, RowExclusiveLock);
}

TupleTableSlot *
undo_read_image(Relation table, int32 layout, const bytea *image)
{
    if (layout != layout_of(table))
        refuse(table, "changed the columns of");

    HeapTupleData tuple = {.t_len = VARSIZE(image) - VARHDRSZ};
    TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual);

    tuple.t_data = memcpy(palloc(tuple.t_len), VARDATA(image), tuple.t_len);
    heap_deform_tuple(&tuple, RelationGetDescr(table), slot->tts_values, slot->tts_isnull);
    return ExecStoreVirtualTuple(slot);
}

static bool
has_image(Relation table, TupleTableSlot *slot, const bytea *image)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "isolate undo", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const bytea *own = image_of(table, slot);
    bool same = VARSIZE(own) == VARSIZE(image) && memcmp(own, image, VARSIZE(image)) == 0;

    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return same;
}

static bool
find_row(Relation table, TupleTableSlot *row, ItemPointer location, TupleTableSlot *found)
{
    const bytea *image = image_of(table, row);
    Oid index = RelationGetReplicaIndex(table);
    bool exists = false;

    if (location && ItemPointerGetBlockNumber(location) < RelationGetNumberOfBlocks(table) &&
        table_tuple_fetch_row_version(table, location, GetActiveSnapshot(), found) &&
        has_image(table, found, image))
        return true;
    if (OidIsValid(index))
        return RelationFindReplTupleByIndex(table, index, LockTupleExclusive, row, found) &&
               has_image(table, found, image);

    TableScanDesc scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);

    while (!exists && table_scan_getnextslot(scan, ForwardScanDirection, found))
    {
        CHECK_FOR_INTERRUPTS();
        exists = has_image(table, found, image);
    }
    table_endscan(scan);
    return exists;
}

static void
delete_row(Relation table, TupleTableSlot *row, ItemPointer location)
{
    TupleTableSlot *found = table_slot_create(table, NULL);
    TM_FailureData failure;

    if (!find_row(table, row, location, found) ||
        table_tuple_delete(table, &found->tts_tid, GetCurrentCommandId(true), GetActiveSnapshot(),
                           InvalidSnapshot, true, &failure, true) != TM_Ok)
        refuse(table, "written a row that the requests wrote, in");
    ExecDropSingleTupleTableSlot(found);
}

static void
insert_row(Relation table, TupleTableSlot *row)
{
    EState *state = CreateExecutorState();
    ResultRelInfo *target = makeNode(ResultRelInfo);

    InitResultRelInfo(target, table, 0, NULL, 0);
    ExecOpenIndices(target, false);

    /*
     * Rows must come back in their order, since a deadlock may turn on it.  So none goes to an
     * earlier page, and a second pin keeps a key's check from pruning an earlier place free.
     */
    table_tuple_insert(table, row, GetCurrentCommandId(true), TABLE_INSERT_SKIP_FSM, NULL);

    Buffer pinned = ReadBuffer(table, ItemPointerGetBlockNumber(&row->tts_tid));

    /* A deferrable key reports a clash by asking for another check. */
    if (INSERT_INDEX_TUPLES(target, row, state) != NIL)
        refuse(table, "taken a key that the requests freed, in");
    ReleaseBuffer(pinned);
    ExecCloseIndices(target);
    FreeExecutorState(state);
}

typedef struct Identity
{
    int level;
    Oid user;
    int context;
} Identity;

/* An index may call its owner's functions, which must not get the caller's rights. */
static Identity
become_owner(Relation table)
{
    Identity caller = {NewGUCNestLevel()};

    GetUserIdAndSecContext(&caller.user, &caller.context);
    SetUserIdAndSecContext(table->rd_rel->relowner, caller.context | SECURITY_RESTRICTED_OPERATION);
    return caller;
}

static void
become_again(Identity caller)
{
    AtEOXact_GUC(false, caller.level);
    SetUserIdAndSecContext(caller.user, caller.context);
}

void
undo_change(Relation table, TupleTableSlot *row, ItemPointer location, int64 count)
{
    Identity caller = become_owner(table);

    for (int64 done = 0; done < Max(count, -count); done++)
    {
        PushActiveSnapshot(GetLatestSnapshot());
        if (count < 0)
            delete_row(table, row, location);
        else
            insert_row(table, row);
        PopActiveSnapshot();
        CommandCounterIncrement();
    }
    become_again(caller);
}

void
undo_move(Relation table, TupleTableSlot *row, ItemPointer location)
{
    Identity caller = become_owner(table);
    TupleTableSlot *found = table_slot_create(table, NULL);

    PushActiveSnapshot(GetLatestSnapshot());

    bool exists = find_row(table, row, location, found);

    PopActiveSnapshot();
    become_again(caller);
    if (exists)
    {
        undo_change(table, row, &found->tts_tid, -1);
        undo_change(table, row, NULL, 1);
    }
    ExecDropSingleTupleTableSlot(found);
}

/*
 * Every foreign key is checked as if it said NO ACTION, which lets another row have the key.
 * A parent is sought only if another session may have removed it: fixtures are often loaded
 * with the checks turned off, and a row that had no parent before needs none now.
 */
void
undo_verify(Relation table, TupleTableSlot *row, ItemPointer location)
{
    Identity caller = become_owner(table);
    TupleTableSlot *stored = table_slot_create(table, NULL);

    for (int i = 0; table->trigdesc && i < table->trigdesc->numtriggers; i++)
    {
        Trigger trigger = table->trigdesc->triggers[i];
        TriggerData event = {.type = T_TriggerData,
                             .tg_event = TRIGGER_EVENT_ROW |
                                         (location ? TRIGGER_EVENT_INSERT : TRIGGER_EVENT_DELETE),
                             .tg_relation = table,
                             .tg_trigger = &trigger,
                             .tg_trigslot = location ? stored : row};
        FunctionCallInfoBaseData call = {.context = (Node *) &event};
        int kind = RI_FKey_trigger_type(trigger.tgfoid);

        if (!location && kind == RI_TRIGGER_PK && TRIGGER_FOR_DELETE(trigger.tgtype) &&
            RI_FKey_pk_upd_check_required(&trigger, table, row, NULL))
            RI_FKey_noaction_del(&call);
        if (location && kind == RI_TRIGGER_FK && TRIGGER_FOR_INSERT(trigger.tgtype) &&
            (!board || board_has_foreign_change(trigger.tgconstrrelid)) &&
            table_tuple_fetch_row_version(table, location, SnapshotAny, stored))
            RI_FKey_check_ins(&call);
    }
    ExecDropSingleTupleTableSlot(stored);
    become_again(caller);
}

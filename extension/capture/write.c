/*
 * A write's event is built before the heap is called and logged after it has
 * succeeded.  If SSI cancels the transaction in between, the event is at hand
 * to show what was attempted, at a time when no buffer may be read.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "capture/hooks.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

#include "capture/audit.h"
#include "capture/image.h"
#include "capture/lock.h"
#include "capture/statement.h"
#include "capture/plan.h"
#include "capture/table.h"
#include "capture/transaction.h"
#include "capture/update.h"
#include "capture/write.h"
#include "compat.h"
#include "hot.h"
#include "log/delivery.h"
#include "log/recording.h"
#include "log/writer.h"

#define USUAL_TAIL_SIZE 512

static TableAmRoutine heap;

/* The statement to record this access for, or NULL.  The audit finds writes outside any. */
static RunningStatement *
recorded_statement(Relation table)
{
    return recording_is_on() && table_is_recorded(table->rd_rel) ? running_statement : NULL;
}

/* The same, for a row that is about to be locked or written.  A step may pause here. */
static inline RunningStatement *
statement_at_row(Relation table, ItemPointer row, bool speculative)
{
    RunningStatement *statement = recorded_statement(table);

    if (likely(statement))
        AT_POINT(before_row(table, row, speculative));
    return statement;
}

static void
note_row(RunningStatement *statement, Relation table, VersionId row)
{
    statement->last_table = RelationGetRelid(table);
    statement->last_row = row;
}

/* Begin a write's event, which complete_write() makes pending. */
static USUAL void
prepare_write(RunningStatement *statement, Relation table, Operation operation, CommandId command)
{
    PendingWrite *pending = &statement->pending;

    if (!pending->tail.data)
    {
        pending->tail.data = MemoryContextAlloc(statement->memory, USUAL_TAIL_SIZE);
        pending->tail.maxlen = USUAL_TAIL_SIZE;
    }
    pending->tail.len = 0;
    pending->event = (WriteEvent){.statement = statement_number(statement),
                                  .table = RelationGetRelid(table),
                                  .subtransaction = GetCurrentSubTransactionId(),
                                  .command = command,
                                  .operation = operation};
    pending->epoch = statement->epoch;
    table_describe(table);
    note_row(statement, table, (VersionId){0});
    transaction_note_write();
}

/* An UPDATE has just fetched the old version for itself, and still has its page pinned. */
static HeapTuple
version_at_hand(const RunningStatement *statement, Relation table, ItemPointer tid)
{
    const ModifyTableState *node = update_node(statement);

    if (!node)
        return NULL;

    const ResultRelInfo *result = &node->resultRelInfo[node->mt_lastResultIndex];
    const BufferHeapTupleTableSlot *old = (BufferHeapTupleTableSlot *) result->ri_oldTupleSlot;

    return result->ri_RelationDesc == table && old && TTS_IS_BUFFERTUPLE(&old->base.base) &&
                   BufferIsValid(old->buffer) && ItemPointerEquals(&old->base.tuple->t_self, tid)
               ? old->base.tuple
               : NULL;
}

/*
 * Look at the version that is about to be locked, or replaced by the pending
 * write.  An update passes its new row.
 */
static void
approach_row(RunningStatement *statement, Relation table, ItemPointer tid, LockTupleMode mode,
             PendingWrite *pending, TupleTableSlot *new)
{
    HeapTuple old = version_at_hand(statement, table, tid);
    HeapTupleData fetched = {.t_self = *tid};
    Buffer buffer = InvalidBuffer;

    /* SnapshotAny takes no SIRead lock, and reports no conflict to SSI. */
    if (!old && heap_fetch(table, SnapshotAny, &fetched, &buffer, false))
        old = &fetched;
    note_row(statement, table, old ? image_in_tuple(old) : (VersionId){InvalidTransactionId, *tid});
    if (pending)
        pending->event.old = statement->last_row;
    if (old && pending)
        pending->event.before_size = image_put_tuple(&pending->tail, table, old);
    if (old)
        lock_log_attempt(statement, table, old, mode, new);
    if (unlikely(BufferIsValid(buffer)))
        ReleaseBuffer(buffer);
}

/* An insert or update passes its new row. */
static void
complete_write(RunningStatement *statement, Relation table, TupleTableSlot *new)
{
    PendingWrite *pending = &statement->pending;

    if (new)
        pending->event.after_size = image_put_slot(&pending->tail, table, new);
    pending->exists = true;
}

static void
prepare_insert(RunningStatement *statement, Relation table, CommandId command, TupleTableSlot *slot,
               int options)
{
    prepare_write(statement, table, OPERATION_INSERT, command);
    complete_write(statement, table, slot);
    statement->pending.event.frozen = (options & TABLE_INSERT_FROZEN) != 0;
}

static USUAL void
log_pending_write(RunningStatement *statement, const TupleTableSlot *new)
{
    PendingWrite *pending = &statement->pending;

    /* An index expression that runs SQL can come upon a new recording; the audit tells of it. */
    pending->exists = false;
    if (!transaction_is_in_epoch(pending->epoch))
        return;
    pending->event.top_xid = GetTopTransactionIdIfAny();
    if (new)
        statement->last_written = pending->event.new =
            (VersionId){GetCurrentTransactionIdIfAny(), new->tts_tid};
    log_write(EVENT_WRITE, &pending->event, &pending->tail);
    if (pending->event.operation != OPERATION_TRUNCATE)
        audit_count(pending->event.table, 1);
}

static SightingEvent
new_sighting(RunningStatement *statement, Relation table, SightingKind kind, VersionId found)
{
    return (SightingEvent){.statement = statement_number(statement),
                           .table = RelationGetRelid(table),
                           .locker = statement->locker ? statement->locker->plan->plan_node_id : -1,
                           .found = found,
                           .kind = kind};
}

static UNUSUAL void
log_sighting(SightingEvent *event, Relation table, const Bitmapset *columns, Delivery delivery)
{
    table_describe(table);

    StringInfo tail = log_scratch_tail();

    tail_put_columns(tail, columns);
    tail_put_delivery(tail, delivery);
    log_write(EVENT_SIGHTING, event, tail);
}

/* At READ COMMITTED, a statement that finds its row deleted passes over it. */
static void
finish_write(RunningStatement *statement, Relation table, TM_Result result,
             const TupleTableSlot *new)
{
    if (likely(result == TM_Ok))
        log_pending_write(statement, new);
    statement->pending.exists = false;
    if (result == TM_Updated)
        IN_SEARCH(will_follow_row());
    if (result == TM_Deleted && !IsolationUsesXactSnapshot())
    {
        SightingEvent gone =
            new_sighting(statement, table, SIGHTING_RECHECKED, statement->last_row);

        log_sighting(&gone, table, NULL, (Delivery){0});
    }
}

static USUAL void
on_insert(Relation table, TupleTableSlot *slot, CommandId command, int options,
          struct BulkInsertStateData *bulk)
{
    RunningStatement *statement = statement_at_row(table, NULL, false);

    if (likely(statement))
        prepare_insert(statement, table, command, slot, options);
    heap.tuple_insert(table, slot, command, options, bulk);
    if (likely(statement))
        log_pending_write(statement, slot);
}

static void
on_insert_speculative(Relation table, TupleTableSlot *slot, CommandId command, int options,
                      struct BulkInsertStateData *bulk, uint32 token)
{
    RunningStatement *statement = statement_at_row(table, NULL, true);

    if (likely(statement))
        prepare_insert(statement, table, command, slot, options);
    heap.tuple_insert_speculative(table, slot, command, options, bulk, token);
    if (likely(statement))
        statement->last_written = (VersionId){GetCurrentTransactionIdIfAny(), slot->tts_tid};
}

static void
on_complete_speculative(Relation table, TupleTableSlot *slot, uint32 token, bool succeeded)
{
    RunningStatement *statement = recorded_statement(table);

    heap.tuple_complete_speculative(table, slot, token, succeeded);
    if (!statement || !statement->pending.exists)
        return;
    if (succeeded)
        log_pending_write(statement, slot);
    else
        audit_count(RelationGetRelid(table), 2); /* to the server, an insert and a delete */
    statement->pending.exists = false;
}

static void
on_multi_insert(Relation table, TupleTableSlot **slots, int nslots, CommandId command, int options,
                struct BulkInsertStateData *bulk)
{
    RunningStatement *statement = recorded_statement(table);

    heap.multi_insert(table, slots, nslots, command, options, bulk);
    for (int i = 0; statement && i < nslots; i++)
    {
        prepare_insert(statement, table, command, slots[i], options);
        log_pending_write(statement, slots[i]);
    }
}

static USUAL TM_Result
on_update(Relation table, ItemPointer old, TupleTableSlot *slot, CommandId command,
          Snapshot snapshot, Snapshot crosscheck, bool wait, TM_FailureData *failure,
          LockTupleMode *mode, TU_UpdateIndexes *update_indexes)
{
    RunningStatement *statement = statement_at_row(table, old, false);

    if (likely(statement))
    {
        prepare_write(statement, table, OPERATION_UPDATE, command);
        approach_row(statement, table, old, LockTupleNoKeyExclusive, &statement->pending, slot);
        complete_write(statement, table, slot);
        tail_put_columns(&statement->pending.tail, update_given_columns(statement, table));
    }

    TM_Result result = heap.tuple_update(table, old, slot, command, snapshot, crosscheck, wait,
                                         failure, mode, update_indexes);

    if (unlikely(!statement))
        return result;
    statement->pending.event.in_place = result == TM_Ok && !*update_indexes;
    statement->pending.event.lock = (uint8) *mode;
    finish_write(statement, table, result, slot);
    return result;
}

static TM_Result
on_delete(Relation table, ItemPointer old, CommandId command, Snapshot snapshot,
          Snapshot crosscheck, bool wait, TM_FailureData *failure, bool moves)
{
    RunningStatement *statement = statement_at_row(table, old, false);

    if (likely(statement))
    {
        prepare_write(statement, table, OPERATION_DELETE, command);
        statement->pending.event.moves = moves;
        approach_row(statement, table, old, LockTupleExclusive, &statement->pending, NULL);
        complete_write(statement, table, NULL);
    }

    TM_Result result =
        heap.tuple_delete(table, old, command, snapshot, crosscheck, wait, failure, moves);

    if (likely(statement))
        finish_write(statement, table, result, NULL);
    return result;
}

static TM_Result
on_lock(Relation table, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot, CommandId command,
        LockTupleMode mode, LockWaitPolicy policy, uint8 flags, TM_FailureData *failure)
{
    RunningStatement *statement = statement_at_row(table, tid, false);

    if (likely(statement))
        approach_row(statement, table, tid, mode, NULL, NULL);

    TM_Result result = TM_Updated;

    /* In a search, first wait for the row without following it, to pass the gate in between. */
    if (statement && recording->searching && (flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION))
    {
        result = heap.tuple_lock(table, tid, snapshot, slot, command, mode, policy,
                                 flags & ~TUPLE_LOCK_FLAG_FIND_LAST_VERSION, failure);
        if (result == TM_Updated)
            IN_SEARCH(will_follow_row());
    }
    if (result == TM_Updated)
        result = heap.tuple_lock(table, tid, snapshot, slot, command, mode, policy, flags, failure);

    if (unlikely(!statement))
        return result;

    bool skipped = result == TM_WouldBlock;
    SightingEvent event = new_sighting(
        statement, table, skipped ? SIGHTING_SKIPPED : SIGHTING_RECHECKED, statement->last_row);

    statement->rechecked |= failure->traversed;
    if (likely(result == TM_Ok))
    {
        event.seen = image_in_slot(slot);
        statement->counted_row = event.seen.tid;
        lock_log_row(statement, table, event.seen, mode, true);
    }
    if (skipped || failure->traversed || (result == TM_Deleted && !IsolationUsesXactSnapshot()))
        log_sighting(&event, table, NULL, (Delivery){0});
    return result;
}

static void
log_met_row(RunningStatement *statement, Relation table, VersionId row)
{
    const ModifyTableState *node = update_node(statement);
    OnConflictAction action =
        node ? ((const ModifyTable *) node->ps.plan)->onConflictAction : ONCONFLICT_NONE;
    SightingEvent event = new_sighting(statement, table, SIGHTING_MET, row);
    Bitmapset *columns = bms_copy(table_describe(table));
    Delivery delivery = {0};

    if (action == ONCONFLICT_UPDATE)
    {
        Bitmapset *returned = update_returned_columns(node, table);

        columns = update_add_upsert_columns(columns, node, table);
        delivery =
            (Delivery){((const WatchedPlan *) statement)->reach, bms_difference(columns, returned)};
        bms_free(returned);
    }
    event.seen = row;
    event.does_nothing = action == ONCONFLICT_NOTHING;
    note_row(statement, table, row);
    log_sighting(&event, table, columns, delivery);
    bms_free(delivery.unsent);
    bms_free(columns);
}

/* A check that finds a write in progress waits and looks again, so only the last look counts. */
static OCCASIONAL bool
fetch_for_key_check(IndexFetchTableData *scan, ItemPointer tid, Snapshot snapshot,
                    TupleTableSlot *slot, bool *call_again, bool *all_dead)
{
    if (!heap.index_fetch_tuple(scan, tid, snapshot, slot, call_again, all_dead))
        return false;

    RunningStatement *statement = recorded_statement(scan->rel);
    VersionId row = image_in_slot(slot);

    if (statement && (TransactionIdIsValid(snapshot->xmin) || TransactionIdIsValid(snapshot->xmax)))
        lock_log_row(statement, scan->rel, row, ROW_KEY_CHECK, false);
    else if (statement && !(row.xmin == statement->last_written.xmin &&
                            ItemPointerEquals(&row.tid, &statement->last_written.tid)))
        log_met_row(statement, scan->rel, row);
    return true;
}

/* Only unique and exclusion checks use a dirty snapshot. */
static USUAL bool
on_index_fetch(IndexFetchTableData *scan, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
               bool *call_again, bool *all_dead)
{
    return (unlikely(snapshot->snapshot_type == SNAPSHOT_DIRTY)
                ? fetch_for_key_check
                : heap.index_fetch_tuple)(scan, tid, snapshot, slot, call_again, all_dead);
}

void
write_log_truncate(Relation table)
{
    prepare_write(running_statement, table, OPERATION_TRUNCATE, GetCurrentCommandId(false));
    running_statement->pending.event.frozen = true;
    log_pending_write(running_statement, NULL);
}

void
write_wrap_routine(TableAmRoutine *routine)
{
    heap = *routine;
    routine->tuple_insert = on_insert;
    routine->tuple_insert_speculative = on_insert_speculative;
    routine->tuple_complete_speculative = on_complete_speculative;
    routine->multi_insert = on_multi_insert;
    routine->tuple_update = on_update;
    routine->tuple_delete = on_delete;
    routine->tuple_lock = on_lock;
    routine->index_fetch_tuple = on_index_fetch;
}

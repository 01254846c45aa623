/*
 * Edges come from a read's predicate and snapshot.  The rows that it returned
 * only refine them, so the list of rows can be cut short at no risk of a miss.
 *
 * A long pass is left to run unhooked, and its end is told from its slot.
 *
 * Passes that cannot be followed one by one are covered by a blanket read: the
 * predicate less whatever varies between passes, with no rows listed.
 *
 * A read is logged when its pass begins, so that it shows while the statement
 * waits.  If the predicate needs a value that the executor has yet to work out,
 * the read is held back until it has, and is logged widened if it never does.
 */
#include "postgres.h"

#include "capture/hooks.h"
#include "executor/executor.h"
#include "parser/parsetree.h"

#include "capture/bound.h"
#include "capture/columns.h"
#include "capture/heap.h"
#include "capture/image.h"
#include "capture/join.h"
#include "capture/predicate.h"
#include "capture/scan.h"
#include "capture/table.h"
#include "capture/transaction.h"
#include "hot.h"
#include "log/delivery.h"
#include "log/recording.h"
#include "log/writer.h"

#define MAX_LISTED_ROWS 1000
#define MAX_COUNTED_ROWS 10000
#define MAX_PASSES 1000
#define USUAL_ROWS 4

/* For one statement.  Analysis loads a scan's keys once for each pass, so each pass counts. */
#define MAX_KEY_BYTES (1024 * 1024)

typedef struct WatchedScan
{
    WatchedNode node;
    struct WatchedScan *next;
    ScanState *state;
    Demand demand; /* on the table's columns */
    ReadEvent read;
    int passes;
    bool lists_rows;
    bool blanketed;
    bool narrowed; /* by the keys of a join, as last logged */
    Calls calls;

    /* The current pass: */
    bool open;
    bool unhooked;
    uint64 epoch;    /* under which it was logged as rows.read */
    StringInfo held; /* the tail of its ReadEvent, while that awaits a value */
    int returned;
    int capacity;
    VersionId *listed;
    VersionId first_listed[USUAL_ROWS];
    RowsEvent rows;
    bool unflushed;
} WatchedScan;

static TupleTableSlot *run_scan(PlanState *state);

static void
put_columns(StringInfo tail, const Bitmapset *used, const Bitmapset *steering)
{
    tail_put_columns(tail, used);
    tail_put_columns(tail, steering);
}

/* Returns false if the predicate awaits a value from the executor. */
static bool
bind_predicate(WatchedScan *scan, StringInfo tail, bool blanket)
{
    MemoryContext caller =
        MemoryContextSwitchTo(scan->state->ps.ps_ExprContext->ecxt_per_tuple_memory);

    put_columns(tail, scan->demand.used, scan->demand.steering);

    int start = tail->len;
    bool complete = predicate_put(tail, scan->state, &scan->calls, blanket);

    scan->read.predicate_size = tail->len - start;
    tail_put_delivery(tail, (Delivery){scan->node.plan->reach, scan->demand.unsent});
    MemoryContextSwitchTo(caller);
    return complete;
}

static void
log_read(WatchedScan *scan, const StringInfoData *tail)
{
    if (transaction_is_in_epoch(scan->epoch))
    {
        log_write(EVENT_READ, &scan->read, tail);
        scan->rows.read = transaction_next_read();
    }
    if (unlikely(scan->held))
    {
        pfree(scan->held->data);
        pfree(scan->held);
        scan->held = NULL;
    }
}

/* Should the statement fail, there will be no binding it again. */
static OCCASIONAL void
hold_read(WatchedScan *scan, const StringInfoData *tail)
{
    MemoryContext caller = MemoryContextSwitchTo(scan->node.plan->statement.memory);

    if (!scan->held)
        scan->held = makeStringInfo();
    resetStringInfo(scan->held);
    appendBinaryStringInfo(scan->held, tail->data, tail->len);
    scan->calls.learned = false;
    MemoryContextSwitchTo(caller);
}

/*
 * A call in one arm of an OR may be made only for a later row.  But a row that
 * is to be locked may be waited for, and by then the read must be in the log.
 */
static OCCASIONAL void
bind_held_read(WatchedScan *scan)
{
    StringInfo tail = log_scratch_tail();

    if (bind_predicate(scan, tail, scan->blanketed) || !scan->calls.watched ||
        scan->read.locker >= 0)
        log_read(scan, tail);
    else
        hold_read(scan, tail);
}

static USUAL void
flush(WatchedScan *scan, bool with_bound)
{
    WatchedPlan *plan = scan->node.plan;

    if (unlikely(!scan->unflushed || !transaction_is_in_epoch(scan->epoch)))
        return;
    if (unlikely(scan->held))
        log_read(scan, scan->held);

    const Picker *picker = &scan->demand.picker;
    StringInfo tail = log_scratch_tail();
    RowsEvent *rows = &scan->rows;

    tail_put(tail, scan->listed, rows->nlisted * sizeof(VersionId));

    int start = tail->len;

    rows->discardable = scan->demand.discardable | (scan->demand.buffered & plan->stopped_early);
    rows->sorted = (picker->sort != NULL) | (picker->extreme != NULL);
    if (unlikely(rows->sorted))
        rows->discardable |= !with_bound || !bound_put_picked(tail, scan->state, picker);
    else if (unlikely(with_bound && !rows->exhausted && (!rows->discardable || picker->limit)))
        bound_put_index_position(tail, scan->state);
    rows->bound_size = tail->len - start;
    log_write(EVENT_ROWS, rows, tail);
    rows->count = rows->nlisted = 0;
    scan->unflushed = false;
}

static void
note_end(WatchedScan *scan)
{
    scan->rows.exhausted |= ScanDirectionIsForward(scan->state->ps.state->es_direction);
}

/* Only while the plan runs does an empty slot mean that the scan has ended. */
static void
catch_up(WatchedScan *scan)
{
    scan->unflushed = true;
    if (TupIsNull(scan->state->ss_ScanTupleSlot))
        note_end(scan);
}

static USUAL void
on_rescan(Datum argument)
{
    WatchedScan *scan = (WatchedScan *) DatumGetPointer(argument);

    if (unlikely(scan->unhooked))
    {
        if (running_statement == &scan->node.plan->statement)
            catch_up(scan);
        ExecSetExecProcNode(&scan->state->ps, run_scan);
    }
    if (unlikely(scan->unflushed))
        flush(scan, false);
    scan->open = scan->unhooked = false;
}

static void
open_pass(WatchedScan *scan, bool blanket)
{
    MemoryContext caller = MemoryContextSwitchTo(scan->node.plan->statement.memory);

    scan->read.statement = statement_number(&scan->node.plan->statement);
    scan->epoch = scan->node.plan->statement.epoch;
    table_describe(scan->state->ss_currentRelation);

    StringInfo tail = log_scratch_tail();
    bool complete = bind_predicate(scan, tail, blanket);

    scan->open = scan->unflushed = true;
    scan->unhooked = false;
    scan->returned = 0;
    scan->rows = (RowsEvent){.unlisted = blanket || !scan->lists_rows, .exhausted = blanket};
    if (likely(complete))
        log_read(scan, tail);
    else
        hold_read(scan, tail);
    MemoryContextSwitchTo(caller);
}

static UNUSUAL void
open_blanket(WatchedScan *scan)
{
    flush(scan, false);
    scan->blanketed = true;
    if (!scan->demand.in_workers)
    {
        scan->demand.discardable = true;
        scan->demand.picker = (Picker){0};
    }
    open_pass(scan, true);
    ExecSetExecProcNode(&scan->state->ps, scan->node.original);
}

static void
list_row(WatchedScan *scan)
{
    if (unlikely(scan->returned > MAX_LISTED_ROWS))
    {
        scan->rows.unlisted = true;
        return;
    }
    if (unlikely(scan->rows.nlisted == (uint32) scan->capacity))
    {
        Size size = scan->capacity * sizeof(VersionId);

        scan->capacity *= 4;
        scan->listed = memcpy(MemoryContextAlloc(scan->node.plan->statement.memory, 4 * size),
                              scan->listed, size);
    }
    scan->listed[scan->rows.nlisted++] = image_in_slot(scan->state->ss_ScanTupleSlot);
}

static USUAL TupleTableSlot *
begin_pass(WatchedScan *scan)
{
    PlanState *state = &scan->state->ps;

    if (unlikely(scan->passes++ >= MAX_PASSES))
    {
        open_blanket(scan);
        return scan->node.original(state);
    }

    open_pass(scan, false);

    TupleTableSlot *slot = scan->node.original(state);

    /* Registered only now, as an index scan begins by rescanning itself. */
    RegisterExprContextCallback(state->ps_ExprContext, on_rescan, PointerGetDatum(scan));
    if (unlikely(scan->held))
        bind_held_read(scan);
    return slot;
}

static USUAL TupleTableSlot *
run_scan(PlanState *state)
{
    WatchedScan *scan = (WatchedScan *) plan_find_node(state);
    TupleTableSlot *slot = likely(scan->open) ? scan->node.original(state) : begin_pass(scan);

    scan->unflushed = true;
    if (unlikely(scan->held) && scan->calls.learned)
        bind_held_read(scan);
    if (TupIsNull(slot))
    {
        note_end(scan);
        return slot;
    }
    scan->rows.count++;
    if (unlikely(++scan->returned == MAX_COUNTED_ROWS))
    {
        scan->unhooked = true;
        ExecSetExecProcNode(state, scan->node.original);
    }
    if (likely(!scan->rows.unlisted))
        list_row(scan);
    return slot;
}

static bool
identify_scan(const Plan *plan, ReadEvent *read)
{
    switch (USUALLY(nodeTag(plan), T_IndexScan))
    {
        case T_SeqScan:
            read->method = SCAN_SEQUENTIAL;
            return true;
        case T_SampleScan:
            read->method = SCAN_SAMPLE;
            return true;
        case T_IndexScan:
            read->method = SCAN_INDEX;
            read->index = ((const IndexScan *) plan)->indexid;
            return true;
        case T_IndexOnlyScan:
            read->method = SCAN_INDEX_ONLY;
            read->index = ((const IndexOnlyScan *) plan)->indexid;
            return true;
        case T_BitmapHeapScan:
            read->method = SCAN_BITMAP;
            if (IsA(outerPlan(plan), BitmapIndexScan))
                read->index = ((const BitmapIndexScan *) outerPlan(plan))->indexid;
            return true;
        case T_TidScan:
            read->method = SCAN_TID;
            return true;
        case T_TidRangeScan:
            read->method = SCAN_TID_RANGE;
            return true;
        default:
            return false;
    }
}

/* An index-only scan's expressions refer to the index's columns. */
static Demand
demand_on_table(const Demand *demand, const Scan *plan)
{
    if (likely(!IsA(plan, IndexOnlyScan)))
        return demand_through_projection(demand, &plan->plan, (int) plan->scanrelid);

    Demand on_index = demand_through_projection(demand, &plan->plan, INDEX_VAR);
    Plan index = {.targetlist = ((const IndexOnlyScan *) plan)->indextlist};

    return demand_through_projection(&on_index, &index, (int) plan->scanrelid);
}

bool
scan_watch(WatchedPlan *plan, PlanState *node, const Demand *demand, const Claim *claims)
{
    ReadEvent read = {0};

    if (unlikely(!identify_scan(node->plan, &read)))
        return false;

    const Scan *planned = (const Scan *) node->plan;
    const Claim *claim = &claims[planned->scanrelid];
    Relation table = ((ScanState *) node)->ss_currentRelation;

    if (unlikely(table->rd_rel->relkind == RELKIND_SEQUENCE))
        IN_SEARCH(effect(EFFECT_SEQUENCE));
    if (unlikely(!table_is_recorded(table->rd_rel) || !heap_is_intercepted(table)))
        return true;

    WatchedScan *scan = palloc0(sizeof(WatchedScan));

    read.table = RelationGetRelid(table);
    read.node = node->plan->plan_node_id;
    read.locker = claim->locker;
    read.is_target = claim->writes;
    read.is_merged = claim->merges;
    read.locking = claim->locking;
    read.impatient = claim->wait_policy != LockWaitBlock;
    read.skips_locked = claim->wait_policy == LockWaitSkip;
    read.order_matters = demand->order_matters;
    read.is_inherited = table->rd_rel->relispartition;
    scan->read = read;
    scan->state = (ScanState *) node;
    scan->demand = demand_on_table(demand, planned);
    scan->read.is_keyed = scan->demand.steering != NULL;
    if (unlikely(demand->matches || node->subPlan))
        scan->demand.matches = join_matches_on_table(demand->matches, plan, node);
    calls_watch(&scan->calls, scan->state);
    if (unlikely(claim->used))
        scan->demand.used = bms_add_members(scan->demand.used, claim->used);
    if (unlikely(plan->returns_nothing))
        scan->demand.unsent = scan->demand.used;
    if (likely(claim->locker < 0))
        scan->demand.steering = NULL;
    else if (unlikely(demand->in_join))
        scan->demand.steering =
            bms_join(scan->demand.steering, predicate_join_columns(scan->state));
    plan_hook_node(plan, node, &scan->node, run_scan);

    /* A bitmap scan that needs no column may skip the heap, and return empty rows. */
    scan->lists_rows =
        read.method != SCAN_INDEX_ONLY &&
        !(read.method == SCAN_BITMAP && !node->plan->targetlist && !node->plan->qual);
    scan->listed = scan->first_listed;
    scan->capacity = USUAL_ROWS;
    *(unlikely(plan->scans) ? &plan->last_scan->next : &plan->scans) = scan;
    plan->last_scan = scan;
    return true;
}

void
scan_open_unseen(WatchedPlan *plan)
{
    for (WatchedScan *scan = plan->scans; scan; scan = scan->next)
        if (unlikely(scan->demand.in_workers) && !scan->blanketed)
            open_blanket(scan);
}

static OCCASIONAL void
log_keys(WatchedPlan *plan)
{
    int64 room = MAX_KEY_BYTES;

    for (WatchedScan *scan = plan->scans; scan; scan = scan->next)
    {
        if (!scan->demand.matches || scan->epoch == 0 || !transaction_is_in_epoch(scan->epoch))
            continue;

        KeysEvent event = {.statement = scan->read.statement, .node = scan->read.node};
        StringInfo tail = log_scratch_tail();

        Assert(!scan->held);
        join_put_keys(tail, scan->demand.matches);

        int64 cost = (int64) tail->len * Max(scan->passes, 1);

        if (cost <= room)
            room -= cost;
        else
            tail->len = 0;
        if (tail->len > 0 || scan->narrowed)
            log_write(EVENT_KEYS, &event, tail);
        scan->narrowed = tail->len > 0;
    }
}

void
scan_flush_all(WatchedPlan *plan, bool failed)
{
    for (WatchedScan *scan = plan->scans; scan; scan = scan->next)
    {
        if (unlikely(scan->unhooked) && !failed)
            catch_up(scan);

        /* A recheck runs a copy of the plan, with the newer version's values as parameters. */
        if (unlikely(plan->statement.rechecked) && scan->demand.in_correlated_subplan &&
            !scan->blanketed && !failed)
            open_blanket(scan);

        /* The passes so far were logged with one of a call's values, and this covers the rest. */
        if (unlikely(scan->calls.varied) && !failed)
        {
            scan->calls.varied = false;
            open_blanket(scan);
        }

        /* A later fetch from a cursor can use rows that were buffered before. */
        if (unlikely(scan->rows.discardable) && scan->open &&
            (scan->demand.buffered || scan->rows.sorted) && !scan->demand.discardable)
            scan->unflushed = true;
        if (likely(scan->unflushed))
            flush(scan, !failed);
    }
    if (unlikely(plan->joins) && join_choose_sides(plan, failed))
        log_keys(plan);
}

void
scan_log_copy(RunningStatement *statement, Relation table, const Bitmapset *columns)
{
    ReadEvent read = {.statement = statement_number(statement),
                      .table = RelationGetRelid(table),
                      .node = -1,
                      .locker = -1,
                      .method = SCAN_COPY};
    RowsEvent rows = {.read = transaction_next_read(), .unlisted = true, .exhausted = true};

    table_describe(table);

    StringInfo tail = log_scratch_tail();

    put_columns(tail, columns, NULL);
    log_write(EVENT_READ, &read, tail);
    log_write(EVENT_ROWS, &rows, NULL);
}

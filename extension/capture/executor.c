/*
 * A plan is recorded only if a recording is on as it starts.  Its state is found
 * by its EState, since a cursor runs in pieces with other statements between them.
 *
 * It is the running statement only inside ExecutorRun and ExecutorFinish, where its
 * writes and triggers happen.  An error is logged as it leaves either: one that a
 * PL/pgSQL block goes on to catch never reaches emit_log_hook.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "capture/error.h"
#include "capture/hooks.h"
#include "executor/executor.h"
#include "storage/lwlock.h"
#include "tcop/tcopprot.h"

#include "capture/executor.h"
#include "capture/heap.h"
#include "capture/join.h"
#include "capture/plan_text.h"
#include "capture/scan.h"
#include "capture/transaction.h"
#include "capture/utility.h"
#include "capture/walk.h"
#include "compat.h"
#include "hot.h"

static ExecutorStart_hook_type previous_start;
static ExecutorRun_hook_type previous_run;
static ExecutorFinish_hook_type previous_finish;
static emit_log_hook_type previous_emit_log;

/* A parallel worker's share of a plan is recorded by its leader. */
static bool
is_share_of_plan(const QueryDesc *query)
{
    return unlikely(IsParallelWorker()) && query->dest->mydest == DestTupleQueue;
}

static USUAL void
on_start(QueryDesc *query, int flags)
{
    /* Starting looks up the plan's functions, which are hooked only during a recording. */
    (void) recording_refresh();
    previous_start(query, flags);
    if (!transaction_is_recorded())
    {
        transaction_note_work();
        return;
    }
    if (unlikely(flags & EXEC_FLAG_EXPLAIN_ONLY) || is_share_of_plan(query))
        return;

    MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);

    heap_intercept();
    utility_log_truncations();
    plan_text_log(walk_plan(query), query);
    MemoryContextSwitchTo(caller);
}

/* The partitions that an INSERT, or an UPDATE of a key, has sent rows to are in no plan. */
static OCCASIONAL void
check_partitions(const List *routed)
{
    ListCell *cell;

    foreach(cell, routed)
        heap_is_intercepted(((const ResultRelInfo *) lfirst(cell))->ri_RelationDesc);
}

/* Run or finish a plan as the running statement, and log the error if it fails. */
static USUAL void
work_watched(WatchedPlan *plan, bool finishing, EXECUTOR_RUN_PARAMETERS)
{
    if (!finishing)
        AT_POINT(statement_runs(&plan->statement, plan->scans != NULL));
    statement_enter(&plan->statement);
    PG_TRY();
    {
        if (finishing)
            previous_finish(query);
        else
        {
            plan->stopped_early = true;
            scan_open_unseen(plan);
            previous_run(EXECUTOR_RUN_ARGUMENTS);
            plan->stopped_early = count != 0 && query->estate->es_processed >= count;
            if (unlikely(plan->joins) && !plan->stopped_early)
                join_finish_sides(plan);
        }
        scan_flush_all(plan, false);
    }
    PG_CATCH();
    {
        scan_flush_all(plan, true);
        error_log_caught(&plan->statement);
        statement_leave(&plan->statement);
        PG_RE_THROW();
    }
    PG_END_TRY();
    Assert(running_statement == &plan->statement);
    statement_leave(&plan->statement);
    if (finishing || !query->estate->es_opened_result_relations)
        AT_POINT(statement_ends(&plan->statement, plan->scans != NULL));
}

static USUAL void
on_run(EXECUTOR_RUN_PARAMETERS)
{
    WatchedPlan *plan = plan_find(query->estate);

    if (plan)
        work_watched(plan, false, EXECUTOR_RUN_ARGUMENTS);
    else
        previous_run(EXECUTOR_RUN_ARGUMENTS);
}

/* This is where AFTER triggers fire, and where a writable CTE is run to its end. */
static USUAL void
on_finish(QueryDesc *query)
{
    WatchedPlan *plan = query->estate->es_opened_result_relations ? plan_find(query->estate) : NULL;

    if (plan)
        work_watched(plan, true, EXECUTOR_RUN_NOTHING(query));
    else
        previous_finish(query);
    if (plan && unlikely(query->estate->es_tuple_routing_result_relations))
        check_partitions(query->estate->es_tuple_routing_result_relations);
}

static void
on_emit_log(ErrorData *error)
{
    if (error->elevel == ERROR && IsTransactionState() && !running_statement &&
        !LWLockHeldByMe(DynamicSharedMemoryControlLock) && transaction_is_recorded())
        error_log_outside(error);
    IN_SEARCH(message(error));
    if (previous_emit_log)
        previous_emit_log(error);
}

void
executor_init(void)
{
    plan_init();
    previous_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = on_start;
    previous_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = on_run;
    previous_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
    ExecutorFinish_hook = on_finish;
    previous_emit_log = emit_log_hook;
    emit_log_hook = on_emit_log;
}

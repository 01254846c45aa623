/*
 * A point is named by a count within its step, which must come out the same whenever the
 * step meets the same data, in a new backend or in one that has its plans cached.
 *
 * - Before the first statement, once it has been analysed.  The transaction has its time by
 *   then.  This point is logged only if the step pauses there.
 * - After a statement that scans a table has taken its snapshot.
 * - After a statement, nested or not, that has touched a table or taken a lock.  A snapshot
 *   is taken before any hook of its statement, so this is the last stop before the next
 *   one's.  What the planner runs does not count, since a cached plan skips it.  Nor does a
 *   foreign key's check, or a statement that reads under its caller's snapshot.
 * - Before a row is locked or written.  Locking a row and then writing it counts once.  An
 *   upsert comes here after it has looked for a conflict.
 * - Before a call of an advisory lock function.
 * - Before a call of nextval(), clock_timestamp(), or a volatile procedural function.
 * - After a draw, which is a call of one of those two.
 * - After a table lock; see tables.c.
 *
 * All of them lie between calls into the access methods, where no lightweight lock is held
 * and an error may be raised.  So a paused backend serves interrupts, and ends with its client.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "optimizer/planner.h"
#include "utils/fmgrtab.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "capture/hooks.h"
#include "capture/statement.h"
#include "hot.h"
#include "log/writer.h"
#include "search/builtin.h"
#include "search/effect.h"
#include "search/gate.h"
#include "search/pause.h"

#define SCRATCH_PREFIX "isolate_scratch"
#define MAX_REPLACED 32

typedef struct Counts
{
    /* Of which step: */
    uint64 recording;
    uint64 round;
    int32 step;

    int32 passed['z' - 'a' + 1]; /* by PointKind */

    /* Since the last point after a statement: */
    bool locked;
    bool looked;
    bool controlled; /* it may have ended a transaction */
} Counts;

typedef struct Replaced
{
    Oid function;
    uint32 effect;
    PGFunction original;
} Replaced;

int32 (*raced_point)(const RunningStatement *statement, PointKind kind);

static Counts counts;
static int planning; /* how many planners are at work */
static Replaced replaced[MAX_REPLACED];
static planner_hook_type previous_planner;

static bool
is_scratch(const char *name)
{
    return strncmp(name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) == 0;
}

bool
database_is_scratch(void)
{
    return is_scratch(cluster_name) || is_scratch(get_database_name(MyDatabaseId));
}

static bool
has_points(void)
{
    return recording && statement_current_step() != 0 &&
           (recording->searching || message_pauses[0] != '\0' || imposed_step);
}

static bool
may_pause(void)
{
    if (!has_points() || planning > 0 || IsInParallelMode() || !INTERRUPTS_CAN_BE_PROCESSED())
        return false;
    if (counts.recording != recording->id || counts.round != recording->round ||
        counts.step != statement_current_step())
        counts = (Counts){recording->id, recording->round, statement_current_step()};
    return true;
}

static bool
is_counting(void)
{
    return transaction_is_logged() && may_pause();
}

static int32
next_count(PointKind kind)
{
    return ++counts.passed[kind - 'a'];
}

int32
pause_count(PointKind kind)
{
    return is_counting() ? next_count(kind) : 0;
}

bool
pause_is_asked(PointKind kind, int32 count)
{
    for (const char *name = message_pauses; (name = strchr(name, kind)); name++)
        if (strtol(name + 1, NULL, 10) == count)
            return recording->searching || database_is_scratch();
    return false;
}

/* The time spent here is not the statement's, so it does not count towards statement_timeout. */
static void
pause_at(const PointEvent *point)
{
    uint32 pace = pg_atomic_exchange_u32(&own_log->pace, PACE_PAUSED);
    bool timed = get_timeout_active(STATEMENT_TIMEOUT);
    TimestampTz left = get_timeout_finish_time(STATEMENT_TIMEOUT) - GetCurrentTimestamp();

    Assert(InterruptHoldoffCount == 0 && CritSectionCount == 0);
    if (timed)
        disable_timeout(STATEMENT_TIMEOUT, true);
    PG_TRY();
    {
        ereport(INFO,
                (errcode(ERRCODE_SUCCESSFUL_COMPLETION), errhidestmt(true), errhidecontext(true),
                 errmsg_internal(PAUSED_NOTICE "%c%d", point->kind, point->count)));
        while (pg_atomic_read_u32(&own_log->pace) == PACE_PAUSED)
        {
            gate_sleep();
            CHECK_FOR_INTERRUPTS();
        }
    }
    PG_FINALLY();
    {
        pg_atomic_write_u32(&own_log->pace, pace);
    }
    PG_END_TRY();
    if (timed)
        enable_timeout_at(STATEMENT_TIMEOUT, GetCurrentTimestamp() + left);
}

static void
pass(RunningStatement *statement, PointEvent point)
{
    point.count = point.count ? point.count : next_count(point.kind);
    point.after_row = counts.locked;
    point.paused = pause_is_asked(point.kind, point.count);
    if (point.paused)
        pause_at(&point);
    if (imposed_step)
        point.turn = raced_point(statement, point.kind);
    if (!recording || !(recording->searching || imposed_step))
        return;
    point.statement = statement ? statement_number(statement) : statement_of_message();
    log_write(EVENT_POINT, &point, NULL);
}

void
pause_pass(PointKind kind, int32 count)
{
    pass(running_statement, (PointEvent){.kind = kind, .count = count});
}

void
pause_before_statement(void)
{
    if (running_statement || !IsTransactionState() || !transaction_is_recorded() || !may_pause() ||
        next_count(POINT_BEFORE_STATEMENT) > 1 || !pause_is_asked(POINT_BEFORE_STATEMENT, 1))
        return;

    /* The part before the pause needs a statement of its own. */
    (void) statement_of_message();
    pause_pass(POINT_BEFORE_STATEMENT, 1);
}

static void
before_row(Relation table, ItemPointer row, bool speculative)
{
    RunningStatement *statement = running_statement;

    if (!is_counting())
        return;
    if (!row || statement->counted_table != RelationGetRelid(table) ||
        !ItemPointerEquals(row, &statement->counted_row))
        pass(statement,
             (PointEvent){.kind = POINT_BEFORE_ROW,
                          .upserted = speculative ? RelationGetRelid(table) : InvalidOid});
    statement->counted_table = row ? RelationGetRelid(table) : InvalidOid;
    if (row)
        statement->counted_row = *row;
    counts.locked = true;
}

static void
before_call(Oid function)
{
    if (is_counting() && func_volatile(function) == PROVOLATILE_VOLATILE)
        pass(running_statement, (PointEvent){.kind = POINT_BEFORE_CALL});
}

static Datum
call_replaced(PG_FUNCTION_ARGS)
{
    const Replaced *entry = replaced;

    while (entry->function != fcinfo->flinfo->fn_oid)
        entry++;
    if (is_counting())
    {
        pass(running_statement,
             entry->effect == EFFECT_ADVISORY
                 ? (PointEvent){.kind = POINT_BEFORE_ADVISORY}
                 : (PointEvent){.kind = POINT_BEFORE_CALL, .draws = entry->effect});
        counts.locked |= entry->effect == EFFECT_ADVISORY;
    }
    effect_note_call(entry->effect, fcinfo);

    Datum result = entry->original(fcinfo);

    if (entry->effect != EFFECT_ADVISORY && is_counting())
        pass(running_statement, (PointEvent){.kind = POINT_AFTER_DRAW, .draws = entry->effect});
    return result;
}

static void
replace_functions(void)
{
    Replaced *next = replaced;

    if (next->original || imposed_step)
        return;
    for (int i = 0; i < fmgr_nbuiltins && next < replaced + lengthof(replaced); i++)
    {
        Oid function = fmgr_builtins[i].foid;
        uint32 effect = effect_of_each_call(function);

        if (effect != 0)
            *next++ = (Replaced){function, effect, builtin_replace(function, call_replaced)};
    }
}

static bool
has_own_snapshot(const RunningStatement *statement)
{
    return !running_statement || running_statement->snapshot != statement->snapshot;
}

static void
after_snapshot(RunningStatement *statement, bool has_scans)
{
    if (has_scans && !statement->counted && !InNoForceRLSOperation() &&
        has_own_snapshot(statement) && is_counting())
        pass(statement, (PointEvent){.kind = POINT_AFTER_SNAPSHOT});
}

static bool
is_counted_utility(const RunningStatement *statement)
{
    switch (statement->utility)
    {
        /* No hook follows a commit, so the BEGIN after it has to serve. */
        case T_TransactionStmt:
            counts.controlled |= !statement->opens_block;
            return statement->opens_block && counts.controlled;
        case T_CallStmt:
        case T_ConstraintsSetStmt:
        case T_DoStmt:
        case T_ExecuteStmt:
        case T_ExplainStmt:
        case T_VariableSetStmt:
        case T_VariableShowStmt:
            return counts.looked || counts.locked;
        default:
            return IsTransactionState();
    }
}

/* A cursor's statement counts at its first fetch. */
static void
after_statement(RunningStatement *statement, bool has_scans)
{
    if (!is_counting() || statement->counted || InNoForceRLSOperation())
        return;
    statement->counted = true;
    counts.looked |= has_scans;
    if (statement->utility ? !is_counted_utility(statement)
                           : !(counts.looked || counts.locked) || !has_own_snapshot(statement))
        return;
    pass(statement, (PointEvent){.kind = POINT_AFTER_STATEMENT});
    counts.locked = counts.looked = counts.controlled = false;
}

static USUAL PlannedStmt *
on_plan(Query *query, const char *text, int options, ParamListInfo parameters)
{
    PlannedStmt *plan;

    if (likely(!recording_refresh() || !has_points()))
        return previous_planner(query, text, options, parameters);
    replace_functions();
    planning++;
    PG_TRY();
    {
        plan = previous_planner(query, text, options, parameters);
    }
    PG_FINALLY();
    {
        planning--;
    }
    PG_END_TRY();
    return plan;
}

void
pause_init(void)
{
    previous_planner = planner_hook ? planner_hook : standard_planner;
    planner_hook = on_plan;
    search_hooks.statement_begins = replace_functions;
    search_hooks.statement_runs = after_snapshot;
    search_hooks.before_call = before_call;
    search_hooks.statement_ends = after_statement;
    search_hooks.before_row = before_row;
}

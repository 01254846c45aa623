/*
 * The plan is printed before it runs, so a statement that waits or fails has one too.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/explain.h"
#include "utils/guc.h"

#include "capture/plan_text.h"
#include "compat.h"
#include "hot.h"
#include "log/recording.h"
#include "log/writer.h"

/* Of one message: a trigger or a loop would repeat its plans for every row. */
#define MAX_NESTED_PLANS 32

static bool plans_wanted;

static bool
is_within_limit(void)
{
    static TimestampTz message;
    static int nested;

    if (message != GetCurrentStatementStartTimestamp())
        nested = 0;
    message = GetCurrentStatementStartTimestamp();
    return !running_statement || (nested < MAX_NESTED_PLANS && ++nested);
}

static UNUSUAL void
log_plan(WatchedPlan *plan, QueryDesc *query)
{
    if (!is_within_limit())
        return;

    ExplainState *explain = NewExplainState();
    PlanEvent event = {.statement = statement_number(&plan->statement)};

    explain->costs = false;
    ExplainBeginOutput(explain);
    ExplainPrintPlan(explain, query);
    ExplainEndOutput(explain);

    StringInfo tail = log_scratch_tail();

    tail_put_string(tail, explain->str->data, Max(explain->str->len - 1, 0));
    log_write(EVENT_PLAN, &event, tail);
}

void
plan_text_log(WatchedPlan *plan, QueryDesc *query)
{
    if (plans_wanted && recording && !recording->searching)
        log_plan(plan, query);
}

void
plan_text_init(void)
{
    DefineCustomBoolVariable("isolate.plans", "Records the plan of each statement.", NULL,
                             &plans_wanted, false, PGC_USERSET, 0, NULL, NULL, NULL);
}

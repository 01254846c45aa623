#include "search/counterexample.h"

#include "replay/serial.h"
#include "replay/stale.h"
#include "replay/units.h"
#include "run/verdict.h"
#include "scenario/copy.h"

/* More rows than this would bury the steps. */
#define MAX_CLAIMED_ROWS 5

static GPtrArray *
steps_as_sent(const Trace *trace)
{
    GPtrArray *sent = g_ptr_array_new();

    for (guint i = 0; i < trace->events->len; i++)
        if (g_array_index(trace->events, Event, i).kind == EVENT_SENT)
            g_ptr_array_add(sent, g_array_index(trace->events, Event, i).step);
    return sent;
}

static void
claim_error(Claims *claims, const TraceStep *step)
{
    if (step->reply != NULL && step->reply->sqlstate != NULL)
        g_strlcpy(claims->sqlstate, reply_code(step->reply), sizeof(claims->sqlstate));
}

/*
 * A retry takes the variables back, which plain steps cannot.  So a failed attempt sets none,
 * and is given the values of all that it uses.  The attempt that stands keeps its variables,
 * since they tie steps into units, but for those that the retry itself sets.  Returns a new
 * array of those that a step is given, when the session's last one was "previous".
 */
static GPtrArray *
given_variables(const Trace *trace, const TraceStep *previous, const TraceStep *sent,
                gboolean stands)
{
    GPtrArray *given =
        stands ? values_new() : bind_first_variables(trace->scenario, sent->step->session);

    if (sent->attempt > 1)
        values_set(given, VARIABLE_ATTEMPT, NULL, TYPE_UNKNOWN);
    if (previous != NULL && (previous->retried || previous->undoes != 0))
    {
        values_set(given, VARIABLE_ROW_COUNT, NULL, TYPE_UNKNOWN);
        values_set(given, VARIABLE_SQLSTATE, NULL, TYPE_UNKNOWN);
    }
    return given;
}

/* A step that is given a variable of its condition loses that. */
static Step *
add_sent_step(Scenario *scenario, const TraceStep *sent, const GPtrArray *given, gboolean stands)
{
    Step *step = scenario_copy_step(scenario, sent->step);

    g_free(step->sql.text);
    step->sql.text = g_strdup(sent->sql);
    if (!stands || stale_uses_any(step->when.text, given))
        g_clear_pointer(&step->when.text, g_free);
    if (!stands)
        g_clear_pointer(&step->into, g_strfreev);
    g_clear_pointer(&step->barrier, g_free);

    /* The runner waits out a claimed timeout, and takes an unclaimed bad name for a typo. */
    claim_error(&step->claims, sent);
    if (sent->repeats != 0)
        g_clear_pointer(&step->name, g_free);
    for (guint i = 0; sent->bound != NULL && i < sent->bound->used->len; i++)
    {
        const Value *value = sent->bound->used->pdata[i];

        if (values_find(given, value->name) == NULL)
            continue;
        step->arguments = step->arguments != NULL ? step->arguments : values_new();
        values_set(step->arguments, value->name, value->text, value->type);
    }
    return step;
}

/*
 * Adds the steps that the session skipped right after this one.  Their conditions tie steps
 * into units, and to skip a write on a stale read can be the very harm.
 */
static void
add_skipped_steps(Scenario *scenario, const Trace *trace, const TraceStep *sent)
{
    for (guint i = sent->repeats != 0 ? sent->repeats : sent->number; i < trace->steps->len; i++)
    {
        const TraceStep *next = trace->steps->pdata[i];

        if (next->step->session != sent->step->session)
            continue;
        if (!next->skipped)
            return;
        if (sent->attempt == 1 || !bind_uses(next->step->when.text, VARIABLE_ATTEMPT))
            g_clear_pointer(&scenario_copy_step(scenario, next->step)->barrier, g_free);
    }
}

/* A variable that no step of the copy sets is null throughout, and must still be known. */
static void
declare_unset_variables(Scenario *scenario, const Scenario *original, guint session)
{
    g_autoptr(GPtrArray) all = bind_first_variables(original, session);
    g_autoptr(GPtrArray) known = bind_first_variables(scenario, session);

    for (guint i = 0; i < all->len; i++)
    {
        const Value *value = all->pdata[i];

        if (values_find(known, value->name) == NULL)
            values_add_copy(scenario->profiles[session].variables, value->name, value);
    }
}

/* Did nothing happen during the pause that this event ends, not even to an invariant? */
static gboolean
ends_idle_pause(const Trace *trace, guint index)
{
    const Event *event = &g_array_index(trace->events, Event, index);

    for (guint i = 0; i < trace->checks->len; i++)
        if (((const Check *) trace->checks->pdata[i])->events == index)
            return FALSE;
    return event[-1].step == event->step && !event->step->raced;
}

static void
add_sent_steps(Scenario *scenario, const Trace *trace)
{
    g_autoptr(GPtrArray) attempts = units_last_attempts(trace);
    const TraceStep *previous[SCENARIO_MAX_SESSIONS] = {0};
    Step *latest[SCENARIO_MAX_SESSIONS] = {0};

    for (guint i = 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);
        const TraceStep *step = event->step;
        guint session = step->step->session;
        gboolean stands = step->reply == NULL || g_ptr_array_find(attempts, step, NULL);
        guint added = scenario->steps->len;

        if (event->kind == EVENT_SENT)
        {
            g_autoptr(GPtrArray) given = given_variables(trace, previous[session], step, stands);

            latest[session] = add_sent_step(scenario, step, given, stands);
            previous[session] = step;
        }
        if (event->kind == EVENT_RESUMED && !ends_idle_pause(trace, i))
            step_add_pause(latest[session], (Pause){event->point, i + 1});

        /* No step may stand between a pause of its session and the end of that. */
        if (event->kind == (step->pauses != NULL ? EVENT_ENDED : EVENT_SENT) && stands &&
            step->reply != NULL)
            add_skipped_steps(scenario, trace, step);
        while (added < scenario->steps->len)
            ((Step *) scenario->steps->pdata[added++])->position = i + 1;
    }
    for (guint i = 0; i < scenario->sessions->len; i++)
        declare_unset_variables(scenario, trace->scenario, i);
}

Scenario *
replay_scenario(const Trace *trace, const char *source)
{
    Scenario *scenario = scenario_copy_frame(trace->scenario, source);

    scenario->common.retries = RETRIES_UNSET;
    scenario->unit = trace->unit;
    if (trace->forced_level != LEVEL_UNSET)
        scenario->level = trace->forced_level;
    for (guint i = 0; i < scenario->sessions->len; i++)
    {
        scenario->profiles[i].retries = RETRIES_UNSET;
        if (trace->forced_level != LEVEL_UNSET)
            scenario->profiles[i].level = LEVEL_UNSET;
    }
    add_sent_steps(scenario, trace);
    return scenario;
}

static void
claim_afresh(Claims *claims, const TraceStep *step, const TraceStep *earlier)
{
    const Result *result = step->reply != NULL ? reply_result(step->reply) : NULL;

    claims_clear(claims);
    *claims = (Claims){.blocks = step->blocked};
    claim_error(claims, step);
    if (result == NULL || earlier == NULL || earlier->reply == NULL ||
        !reply_equal(step->reply, earlier->reply))
        return;
    if (result->columns->len > 0 && result->row_count <= MAX_CLAIMED_ROWS)
        claims->rows = g_ptr_array_ref(result->rows);
    else if (g_ascii_isdigit(result->tag[MAX(strlen(result->tag), 1) - 1]))
    {
        claims->counts = TRUE;
        claims->row_count = result_count(result);
    }
}

Trace *
replay_with_fresh_claims(Scenario *scenario, const Trace *earlier, Scratch *scratch,
                         const RunOptions *options)
{
    RunOptions plain = *options;
    g_autoptr(GPtrArray) before = earlier != NULL ? steps_as_sent(earlier) : g_ptr_array_new();

    plain.level = LEVEL_UNSET;
    plain.unit = UNIT_UNSET;

    Trace *trace = serial_run(scratch, scenario, &plain);

    for (guint i = 0, sent = 0; i < MIN(scenario->steps->len, trace->steps->len); i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        claim_afresh(&((Step *) scenario->steps->pdata[i])->claims, step,
                     sent < before->len ? before->pdata[sent] : NULL);
        sent += !step->skipped;
    }
    verdict_check_expectations(trace);
    return trace;
}

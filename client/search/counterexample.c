#include "search/counterexample.h"

#include "replay/serial.h"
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
        g_strlcpy(claims->sqlstate, step->reply->sqlstate, sizeof(claims->sqlstate));
}

static void
add_sent_step(Scenario *scenario, const TraceStep *sent)
{
    Step *step = scenario_copy_step(scenario, sent->step);

    g_free(step->sql.text);
    step->sql.text = g_strdup(sent->sql);

    /* A condition ties steps into a unit.  After a retry it might not hold as it did. */
    if (sent->attempt > 1)
        g_clear_pointer(&step->when.text, g_free);
    g_clear_pointer(&step->barrier, g_free);

    /* The runner waits out a claimed timeout, and takes an unclaimed bad name for a typo. */
    claim_error(&step->claims, sent);
    if (sent->repeats != 0)
        g_clear_pointer(&step->name, g_free);

    /* A retry takes the variables back, which plain steps cannot. */
    if (sent->attempt > 1 && sent->bound != NULL && !values_are_positional(step->arguments))
        values_merge(step->arguments = step->arguments != NULL ? step->arguments : values_new(),
                     sent->bound->used);
}

Scenario *
replay_scenario(const Trace *trace, const char *source)
{
    Scenario *scenario = scenario_copy_frame(trace->scenario, source);
    g_autoptr(GPtrArray) sent = steps_as_sent(trace);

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
    for (guint i = 0; i < sent->len; i++)
        add_sent_step(scenario, sent->pdata[i]);
    return scenario;
}

static void
claim_afresh(Claims *claims, const TraceStep *step, const TraceStep *earlier)
{
    const Result *result = step->reply != NULL ? reply_result(step->reply) : NULL;

    g_clear_pointer(&claims->rows, g_ptr_array_unref);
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

    for (guint i = 0; i < MIN(scenario->steps->len, trace->steps->len); i++)
        claim_afresh(&((Step *) scenario->steps->pdata[i])->claims, trace->steps->pdata[i],
                     i < before->len ? before->pdata[i] : NULL);
    verdict_check_expectations(trace);
    return trace;
}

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

/*
 * A retry takes the variables back, which plain steps cannot.  So a step that uses one of
 * those that were taken back is given its value, and loses its condition.  The other
 * variables stay, since they tie steps into units.
 */
static void
add_sent_step(Scenario *scenario, const TraceStep *sent, const GPtrArray *taken_back)
{
    Step *step = scenario_copy_step(scenario, sent->step);
    g_autoptr(Bound) condition =
        step->when.text != NULL ? bind_sql(step->when.text, NULL, taken_back) : NULL;

    g_free(step->sql.text);
    step->sql.text = g_strdup(sent->sql);
    if (condition != NULL && condition->used->len > 0)
        g_clear_pointer(&step->when.text, g_free);
    g_clear_pointer(&step->barrier, g_free);

    /* The runner waits out a claimed timeout, and takes an unclaimed bad name for a typo. */
    claim_error(&step->claims, sent);
    if (sent->repeats != 0)
        g_clear_pointer(&step->name, g_free);
    for (guint i = 0; sent->bound != NULL && i < sent->bound->used->len; i++)
    {
        const Value *value = sent->bound->used->pdata[i];

        if (values_find(taken_back, value->name) == NULL)
            continue;
        step->arguments = step->arguments != NULL ? step->arguments : values_new();
        values_set(step->arguments, value->name, value->text, value->type);
    }
}

static void
note_assignment(GPtrArray *assigned, GPtrArray *taken_back, const char *name)
{
    values_set(assigned, name, NULL, TYPE_UNKNOWN);
    g_ptr_array_remove(taken_back, (Value *) values_find(taken_back, name));
}

/* "Assigned" holds the variables that the session's transaction has set. */
static void
follow_variables(const TraceStep *sent, GPtrArray *assigned, GPtrArray *taken_back)
{
    if (sent->undoes != 0)
        return;
    note_assignment(assigned, taken_back, VARIABLE_ROW_COUNT);
    note_assignment(assigned, taken_back, VARIABLE_SQLSTATE);
    for (char **name = sent->step->into; name != NULL && *name != NULL; name++)
        note_assignment(assigned, taken_back, *name);
    if (sent->retried)
    {
        values_merge(taken_back, assigned);
        values_set(taken_back, VARIABLE_ATTEMPT, NULL, TYPE_UNKNOWN);
    }
    if (sent->retried || sent->ends_transaction)
        g_ptr_array_set_size(assigned, 0);
}

/* A variable that only a skipped step sets is null throughout, and must still be known. */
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

static void
add_sent_steps(Scenario *scenario, const Trace *trace)
{
    g_autoptr(GPtrArray) sent = steps_as_sent(trace);
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify) g_ptr_array_unref);

    for (guint i = 0; i < 2 * scenario->sessions->len; i++)
        g_ptr_array_add(sets, values_new());
    for (guint i = 0; i < sent->len; i++)
    {
        const TraceStep *step = sent->pdata[i];
        GPtrArray **own = (GPtrArray **) &sets->pdata[2 * step->step->session];

        add_sent_step(scenario, step, own[1]);
        follow_variables(step, own[0], own[1]);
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

    for (guint i = 0; i < MIN(scenario->steps->len, trace->steps->len); i++)
        claim_afresh(&((Step *) scenario->steps->pdata[i])->claims, trace->steps->pdata[i],
                     i < before->len ? before->pdata[i] : NULL);
    verdict_check_expectations(trace);
    return trace;
}

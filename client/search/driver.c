#include "search/driver.h"

#include <string.h>

#include "search/core.h"
#include "search/outcome.h"
#include "run/schedule.h"
#include "run/verdict.h"

/* Once in so many iterations, the kernel gets to choose the core anew. */
#define ITERATIONS_ON_ONE_CORE 64

#define DRAW_EFFECTS (EFFECT_SEQUENCE | EFFECT_START_TIME | EFFECT_CLOCK)

/* What a step did after one of its pauses. */
typedef struct Part
{
    const TraceStep *step;
    Point point;
    int started_in;
    int ended_in;
} Part;

struct Driver
{
    Scratch *scratch;
    const SearchSpace *space;
    RunOptions options;
    ReleaseOrder order;
    gboolean reduce;
    gboolean reads_tables; /* since an iteration changed the catalogs */
    Run *run;              /* NULL if the next iteration needs a fresh set-up */
    gboolean knows_schema;
    Attempt attempt;
    guint iterations; /* of that run */
    Bits has_waited;  /* the space's steps that have, in any iteration */

    /* Of the iteration in hand: */
    const Route *route;
    Bits hints_used;
    SessionSet unstarted;
    guint events_digested;
    Bits needs[SCENARIO_MAX_SESSIONS];   /* the turns that each session's next one comes after */
    int started_in[EXECUTION_MAX_STEPS]; /* each step's turn */
    int ended_in[EXECUTION_MAX_STEPS];
    Part parts[EXECUTION_MAX_STEPS]; /* they get their numbers when the steps have all had theirs */
    guint nparts;
};

static guint
nsessions(const Driver *driver)
{
    return driver->space->scenario.sessions->len;
}

/* Where the route gives out: the next hint that fits, else the session that moved last. */
static guint
improvise(Driver *driver, SessionSet options, gboolean at_gate)
{
    const GByteArray *hint = driver->route->hint;
    const GArray *turns = driver->attempt.execution.turns;

    for (guint i = 0; !at_gate && i < hint->len; i++)
        if (!bits_has(&driver->hints_used, i) && (options & SESSION_BIT(hint->data[i])))
        {
            bits_add(&driver->hints_used, i);
            return hint->data[i];
        }

    guint last = turns->len > 0 ? g_array_index(turns, Turn, turns->len - 1).session : 0;

    return options & SESSION_BIT(last) ? last : (guint) __builtin_ctzll(options);
}

static guint64
digest_news(Driver *driver)
{
    const GArray *events = run_trace(driver->run)->events;
    guint64 digest = 0;

    for (; driver->events_digested < events->len; driver->events_digested++)
    {
        const Event *event = &g_array_index(events, Event, driver->events_digested);

        if (event->kind == EVENT_ENDED)
            digest += outcome_of_step(event->step, driver->space->effects);
    }
    return digest;
}

static guint
choose(Driver *driver, SessionSet options, gboolean at_gate)
{
    GArray *choices = driver->attempt.execution.choices;
    const GByteArray *given = driver->route->choices;
    gboolean follows =
        choices->len < given->len && (options & SESSION_BIT(given->data[choices->len]));
    Choice choice = {options, at_gate ? 0 : driver->unstarted,
                     follows ? given->data[choices->len] : improvise(driver, options, at_gate),
                     at_gate, digest_news(driver)};

    g_array_append_val(choices, choice);
    return choice.chosen;
}

static guint
choose_released(gpointer data, SessionSet released)
{
    Driver *driver = data;

    driver->attempt.raced = TRUE;
    return choose(driver, released, TRUE);
}

Driver *
driver_new(Scratch *scratch, const SearchSpace *space, const RunOptions *options, gboolean reduce)
{
    Driver *driver = g_new0(Driver, 1);

    *driver =
        (Driver){scratch, space, *options, {choose_released, .data = driver}, .reduce = reduce};
    driver->options.inspect = driver->options.protocol = FALSE;
    driver->attempt.execution.choices = g_array_new(FALSE, FALSE, sizeof(Choice));
    driver->attempt.execution.turns = g_array_new(FALSE, FALSE, sizeof(Turn));
    return driver;
}

/* Only a private cluster's processes are known to be on this machine. */
static void
place_backends(const Driver *driver, void (*place)(const int *pids, guint count))
{
    int pids[LOOP_MAX_BACKENDS];

    if (driver->iterations > 0 && driver->scratch->options.dbname == NULL &&
        driver->scratch->engine->search->has_processes)
        place(pids, loop_backends(driver->run, pids));
}

static Trace *
end_run(Driver *driver)
{
    place_backends(driver, core_scatter);
    driver->iterations = 0;
    return loop_end(g_steal_pointer(&driver->run));
}

void
driver_pause(Driver *driver)
{
    if (driver->run != NULL)
        trace_free(end_run(driver));
}

Trace *
driver_steal_trace(Driver *driver)
{
    return g_steal_pointer(&driver->attempt.trace);
}

static void
clear_attempt(Attempt *attempt)
{
    g_clear_pointer(&attempt->trace, trace_free);
    g_clear_pointer(&attempt->execution.conflicts, g_free);
    g_free(attempt->iteration.text);
    attempt->iteration = (Iteration){0};
    g_array_set_size(attempt->execution.choices, 0);
    g_array_set_size(attempt->execution.turns, 0);
    attempt->stuck = attempt->raced = FALSE;
}

void
driver_free(Driver *driver)
{
    driver_pause(driver);
    clear_attempt(&driver->attempt);
    g_array_unref(driver->attempt.execution.choices);
    g_array_unref(driver->attempt.execution.turns);
    g_free(driver);
}

static TraceStep *
next_in_phase(const Driver *driver, guint session, Phase phase)
{
    TraceStep *step = programs_next(run_programs(driver->run), session);
    int index = step != NULL ? space_index(driver->space, step) : NONE;

    return (index != NONE ? driver->space->phases[index] : PHASE_INTERLEAVED) == phase ? step
                                                                                       : NULL;
}

static SessionSet
sessions_in_state(const Driver *driver, ProgramState state)
{
    SessionSet set = 0;

    for (guint i = 0; i < nsessions(driver); i++)
        if (programs_state(run_programs(driver->run), i) == state)
            set |= SESSION_BIT(i);
    return set;
}

static TraceStep *
paused_step(const Driver *driver, guint session)
{
    TraceStep *step = run_blocked_step(driver->run, session);

    return step != NULL && step->paused.kind != 0 && run_trace(driver->run)->error == NULL ? step
                                                                                           : NULL;
}

/* Of identical sessions that have not started, only the first is an option. */
static SessionSet
options_now(const Driver *driver)
{
    SessionSet options = 0;
    SessionSet offered_twins = 0;

    for (guint i = 0; i < nsessions(driver); i++)
    {
        SessionSet twins =
            driver->unstarted & SESSION_BIT(i) ? SESSION_BIT(driver->space->twin_of[i]) : 0;

        if (paused_step(driver, i) != NULL ||
            (next_in_phase(driver, i, PHASE_INTERLEAVED) != NULL && !(offered_twins & twins)))
            options |= SESSION_BIT(i);
        offered_twins |= twins;
    }
    return options;
}

static void
send_step(Driver *driver, Turn *turn, TraceStep *step)
{
    Trace *trace = run_trace(driver->run);
    int index = space_index(driver->space, step);
    int now = (int) driver->attempt.execution.turns->len;

    if (trace->steps->len + driver->nparts + step->sent > EXECUTION_MAX_STEPS)
    {
        trace_fail(trace, 0,
                   g_error_new(ISOLATE_ERROR, STATUS_NO_VERDICT,
                               "with its retries and pauses, a run took more than %d steps",
                               EXECUTION_MAX_STEPS));
        return;
    }
    if (step->sent)
        driver->parts[driver->nparts++] = (Part){step, step->paused, now, NONE};
    else
    {
        driver->started_in[step->number - 1] = now;
        bits_add(&turn->steps, step->number - 1);
        g_free(step->pauses);
        step->pauses = index != NONE ? space_pauses(driver->space, index) : NULL;
    }
    driver->order.may_wait = index == NONE || bits_has(&driver->has_waited, index);
    schedule_send(driver->run, step);
    if (index != NONE && step->blocked)
        bits_add(&driver->has_waited, index);
    turn->ends_transaction = step->ends_transaction;
}

/* Where the turn in which the step's latest part ended is kept. */
static int *
end_of(Driver *driver, const TraceStep *step)
{
    for (guint i = driver->nparts; i-- > 0;)
        if (driver->parts[i].step == step)
            return &driver->parts[i].ended_in;
    return &driver->ended_in[step->number - 1];
}

/* A session's next turn comes after the one that let its step end or pause, or opened its barrier.
 */
static void
note_consequences(Driver *driver, guint first_event, SessionSet held_before)
{
    const GArray *events = run_trace(driver->run)->events;
    guint turn = driver->attempt.execution.turns->len;
    SessionSet freed = held_before & ~sessions_in_state(driver, PROGRAM_HELD);
    Bits arrivals = {0};

    for (guint i = first_event; i < events->len; i++)
    {
        const TraceStep *step = g_array_index(events, Event, i).step;
        EventKind kind = g_array_index(events, Event, i).kind;

        if (kind != EVENT_ENDED && kind != EVENT_PAUSED)
            continue;
        *end_of(driver, step) = (int) turn;
        bits_add(&driver->needs[step->step->session], turn);
    }
    for (guint i = 0; i < nsessions(driver); i++)
        if ((freed & SESSION_BIT(i)) || bits_has(&driver->needs[i], turn))
            bits_join(&arrivals, &driver->needs[i]);
    for (guint i = 0; freed != 0 && i < nsessions(driver); i++)
        if ((freed & SESSION_BIT(i)) || bits_has(&driver->needs[i], turn))
            bits_join(&driver->needs[i], &arrivals);
}

static void
take_turn(Driver *driver, SessionSet options)
{
    Execution *execution = &driver->attempt.execution;
    guint session = choose(driver, options, FALSE);
    Turn turn = {execution->choices->len - 1, session, .after = driver->needs[session]};
    guint first_event = run_trace(driver->run)->events->len;
    SessionSet held = sessions_in_state(driver, PROGRAM_HELD);
    gboolean goes_on = paused_step(driver, session) == NULL;

    driver->unstarted &= ~SESSION_BIT(session);
    if (!goes_on)
        send_step(driver, &turn, paused_step(driver, session));
    for (TraceStep *step; goes_on && (step = next_in_phase(driver, session, PHASE_INTERLEAVED));)
    {
        int index = space_index(driver->space, step);

        send_step(driver, &turn, step);
        goes_on = driver->reduce && index != NONE && driver->space->is_local[index] &&
                  sessions_in_state(driver, PROGRAM_HELD) == held;
    }
    note_consequences(driver, first_event, held);
    g_array_append_val(execution->turns, turn);
}

static void
run_fixed_phase(Driver *driver, Phase phase)
{
    for (guint session = 0; session < nsessions(driver);)
    {
        TraceStep *step = next_in_phase(driver, session, phase);

        /* It may release a session that was passed over. */
        session = step != NULL && schedule_send(driver->run, step) ? 0 : session + 1;
    }
}

static guint
draws_of(const Driver *driver, guint step)
{
    return (guint) (driver->attempt.iteration.draws[step] - '0') &
           space_ordered_draws(driver->space);
}

static void
order_draws(Driver *driver)
{
    for (guint a = 0; a < driver->attempt.execution.nsteps; a++)
        for (guint b = 0; b < a && draws_of(driver, a) != 0; b++)
            if (draws_of(driver, a) & draws_of(driver, b))
                execution_set_conflict(&driver->attempt.execution, a, b);
}

/*
 * now() is the time at which its transaction began, so the order of beginnings can be
 * felt; and so can their place among the steps, any of which may read the clock.
 */
static void
order_beginnings(Driver *driver)
{
    Execution *execution = &driver->attempt.execution;
    const Trace *trace = driver->attempt.trace;
    SessionSet in_transaction = 0;
    Bits begins = {0};

    for (guint i = 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);
        SessionSet session = SESSION_BIT(event->step->step->session);
        int index = space_index(driver->space, event->step);

        if (event->kind != EVENT_SENT)
            continue;
        if (!(in_transaction & session) || (index != NONE && driver->space->may_begin[index]))
            bits_add(&begins, event->step->number - 1);
        in_transaction =
            event->step->ends_transaction ? in_transaction & ~session : in_transaction | session;
    }
    bits_foreach(begin, &begins)
        for (guint other = 0; other < execution->nsteps; other++)
            if ((driver->space->effects & EFFECT_CLOCK) || bits_has(&begins, other) ||
                (draws_of(driver, other) & DRAW_TIME))
                execution_set_conflict(execution, begin, other);
}

static void
number_parts(Driver *driver, guint nsteps)
{
    Execution *execution = &driver->attempt.execution;

    execution->nsteps = MIN(nsteps + driver->nparts, EXECUTION_MAX_STEPS);
    for (guint i = 0; i < execution->nsteps; i++)
    {
        const Part *part = i >= nsteps ? &driver->parts[i - nsteps] : NULL;
        const TraceStep *step = part != NULL ? part->step : driver->attempt.trace->steps->pdata[i];
        int index = space_index(driver->space, step);

        execution->owners[i] = step->number - 1;
        execution->origins[i] = index != NONE ? driver->space->origins[index] : NONE;
        if (part == NULL)
            continue;
        execution->origins[i] =
            space_part_origin(driver->space, (Split){execution->origins[i], part->point});
        driver->started_in[i] = part->started_in;
        driver->ended_in[i] = part->ended_in;
        bits_add(&g_array_index(execution->turns, Turn, part->started_in).steps, i);
    }
}

/* Could an invariant see a change as this step, or part of one, ends? */
static gboolean
shows_to_invariants(Driver *driver, guint index)
{
    const Execution *execution = &driver->attempt.execution;
    const TraceStep *step = driver->attempt.trace->steps->pdata[execution->owners[index]];

    if (execution->conflicts[index * (execution->nsteps + 1)] == CONFLICT_COMMITS_WRITE)
        return TRUE;
    return (step->ends_transaction || step->step->into != NULL) &&
           *end_of(driver, step) == driver->ended_in[index];
}

/* Adds to the extension's conflicts those that only the client knows of. */
static void
complete_conflicts(Driver *driver)
{
    Execution *execution = &driver->attempt.execution;
    const GPtrArray *steps = driver->attempt.trace->steps;
    const char *kinds = driver->attempt.iteration.conflicts;
    gboolean takes_any_row = FALSE;
    Bits shown = {0};

    execution->conflicts = g_strdup(kinds);
    for (guint i = 0; i < execution->nsteps; i++)
    {
        const TraceStep *step = steps->pdata[execution->owners[i]];
        const Result *result = step->reply != NULL ? reply_result(step->reply) : NULL;

        if (driver->space->watches_commits && shows_to_invariants(driver, i))
            bits_add(&shown, i);
        takes_any_row |= step->step->into != NULL && result != NULL && result->row_count > 1;
    }
    for (guint a = 0; a < execution->nsteps; a++)
        for (guint b = 0; b < a; b++)
        {
            const TraceStep *first = steps->pdata[execution->owners[a]];
            const TraceStep *second = steps->pdata[execution->owners[b]];

            /* Which row comes first can turn on any write; an invariant can ask who has ended. */
            if (takes_any_row && first->step->session != second->step->session)
                execution->conflicts[a * execution->nsteps + b] =
                    execution->conflicts[b * execution->nsteps + a] = CONFLICT_LATENT;
            else if (bits_has(&shown, a) && bits_has(&shown, b))
                execution_set_conflict(execution, a, b);
        }
    order_draws(driver);
    if ((driver->space->effects & EFFECT_START_TIME) &&
        (space_ordered_draws(driver->space) & DRAW_TIME))
        order_beginnings(driver);
    for (guint i = 0; i < execution->nsteps; i++)
        if (driver->started_in[i] != NONE && driver->ended_in[i] != driver->started_in[i])
            execution_spread_waiter(execution, i, driver->started_in, driver->ended_in[i]);
}

/* The schema matters only once the steps are known to draw. */
static void
learn_schema(Driver *driver)
{
    Trace *trace = run_trace(driver->run);
    GError *error = NULL;

    if (driver->knows_schema || trace->error != NULL || !(driver->space->effects & DRAW_EFFECTS))
        return;

    g_autofree char *words = driver->scratch->engine->search->read_flows(driver->scratch, &error);

    driver->knows_schema = words != NULL;
    if (words != NULL)
        flows_learn(driver->space->flows, &(Flow){.words = words}, NONE);
    else
        trace_fail(trace, 0, error);
}

static void
learn_effects(Driver *driver)
{
    const SearchSpace *space = driver->space;
    Attempt *attempt = &driver->attempt;

    for (guint i = 0; i < attempt->trace->flows->len; i++)
    {
        const Flow *flow = &g_array_index(attempt->trace->flows, Flow, i);
        int index = flow->step != NULL ? space_index(space, flow->step) : NONE;

        flows_learn(space->flows, flow, index != NONE ? space->origins[index] : NONE);
    }

    guint effects = flows_judge(space->flows, space->effects | attempt->trace->effects);

    attempt->effects |= effects & SPACE_EFFECTS;
    if ((attempt->effects & DRAW_EFFECTS) &&
        (attempt->iteration.felt_key_order ||
         flows_hold_draws(space->flows, attempt->iteration.borrowed) ||
         (attempt->iteration.met_key_order && (effects & FELT_IF_MET))))
        attempt->effects |= FELT_KEY_ORDER;
}

static void
finish_iteration(Driver *driver)
{
    Attempt *attempt = &driver->attempt;
    Trace *trace = run_trace(driver->run);

    /* The conflicts also tell whether the order of draws is felt, which decides on points. */
    Turning turning = {MIN(trace->steps->len, EXECUTION_MAX_STEPS),
                       driver->reduce || (driver->space->effects & DRAW_EFFECTS),
                       driver->space->splitting, !driver->reads_tables,
                       space_ordered_draws(driver->space)};

    attempt->stuck = trace->error == NULL &&
                     sessions_in_state(driver, PROGRAM_DONE) != SESSION_BIT(nsessions(driver)) - 1;
    attempt->trace = loop_next(driver->run, turning, &attempt->iteration);
    if (attempt->trace == NULL)
    {
        driver->reads_tables |= attempt->iteration.changed_catalogs && !attempt->stuck;
        attempt->trace = end_run(driver);
    }
    else
        driver->iterations++;
    learn_effects(driver);
    verdict_check_run(attempt->trace);
    number_parts(driver, turning.nsteps);
    if (attempt->trace->error == NULL && driver->reduce)
        complete_conflicts(driver);
}

static void
run_iteration_along(Driver *driver, const Route *route)
{
    clear_attempt(&driver->attempt);
    if (driver->run == NULL)
        driver->run =
            loop_begin(driver->scratch, &driver->space->scenario, &driver->options, &driver->order);
    learn_schema(driver);
    if (driver->iterations % ITERATIONS_ON_ONE_CORE <= 1)
        place_backends(driver, driver->iterations % ITERATIONS_ON_ONE_CORE == 1 ? core_gather
                                                                                : core_scatter);
    driver->route = route;
    driver->hints_used = (Bits){0};
    driver->unstarted = SESSION_BIT(nsessions(driver)) - 1;
    driver->events_digested = driver->nparts = 0;
    memset(driver->needs, 0, sizeof(driver->needs));
    for (guint i = 0; i < EXECUTION_MAX_STEPS; i++)
        driver->started_in[i] = driver->ended_in[i] = NONE;

    run_fixed_phase(driver, PHASE_BEFORE);
    for (SessionSet options; (options = options_now(driver)) != 0;)
        take_turn(driver, options);
    run_fixed_phase(driver, PHASE_AFTER);
    finish_iteration(driver);
}

const Attempt *
driver_run(Driver *driver, const Route *route)
{
    do
        run_iteration_along(driver, route);
    while (driver->attempt.iteration.is_void);
    return &driver->attempt;
}

/*
 * A search gets its speed from setting up and connecting once.  Between iterations the
 * engine puts the tables back, and the sessions are reset only if one of them changed.
 * What cannot be put back, such as a change to the catalogs, ends the run instead.
 */
#include "run/loop.h"

#include "run/mode.h"
#include "run/prepared.h"

/* A search that is over sooner would not repay it. */
#define ITERATIONS_BEFORE_PREPARING 8
#define UNSTEADY G_MAXUINT

typedef struct Loop
{
    Run run;
    const ReleaseOrder *order;
    gboolean can_rewind;
    guint steady;          /* iterations; or UNSTEADY after any that could have changed a plan */
    Prepared *prepared;    /* NULL unless steps are being sent that way */
    gboolean needs_tables; /* at its end */
} Loop;

static gboolean
reset_sessions(Run *run, GError **error)
{
    for (guint i = 0; i < run->sessions.count; i++)
        if (!run->engine->owner->reset(run->sessions.connections[i], error))
            return FALSE;
    return run_apply_settings(run, 0);
}

/* A session that was kept from an earlier run learns of the search as it is reset. */
static gboolean
begin(Run *run, GError **error)
{
    run->reuse = REUSE_AFTER_RESET;
    if (!run_set_up(run, run->options.clock, error))
        return FALSE;

    g_autofree char *set_up = run_set_up_text(run);

    /* With no times, draws or settings, it gives any run the same. */
    return run->engine->search->begin(run->scratch, run->owner, set_up, run->trace->effects == 0,
                                      run->trace->unit, &((Loop *) run)->can_rewind, error) &&
           run_connect_sessions(run, error) && reset_sessions(run, error);
}

static gboolean
send_step(Run *run, const TraceStep *step, GError **error)
{
    const Prepared *prepared = ((Loop *) run)->prepared;
    Connection *connection = run->sessions.connections[step->step->session];
    const GPtrArray *statements =
        prepared && !step->pauses ? prepared_find(prepared, step, connection) : NULL;

    return statements != NULL
               ? connection->ops->send_prepared(connection, statements, TRACE_MAX_ROWS, error)
               : run_send_text(run, step, error);
}

static gboolean
settle(Run *run, SessionSet awaited, guint *culprit, GError **error)
{
    return run->engine->search->settle(&run->sessions, ((Loop *) run)->order, awaited, culprit,
                                       error);
}

/*
 * A search's recording must not meet the next run's backends, whose waits it would take over.
 * Its clock ends with it, so the invariants are checked first.
 */
static gboolean
conclude(Run *run, GError **error)
{
    if (!run_roll_back(run, error) || !run_finish_programs(run))
        return FALSE;
    g_clear_pointer(&run->programs, programs_free);
    return run->engine->search->end(run->scratch, error) &&
           run_finish(run, ((Loop *) run)->needs_tables, error);
}

Run *
loop_begin(Scratch *scratch, const Scenario *scenario, const RunOptions *options,
           const ReleaseOrder *order)
{
    static const RunMode mode = {begin, send_step, settle, conclude};
    Loop *loop = g_new0(Loop, 1);

    loop->order = order;
    return run_start(&loop->run, &mode, scratch, scenario, options);
}

/* Returns whether another can follow. */
static gboolean
end_iteration(Run *run, Turning turning, Iteration *iteration, GError **error)
{
    gboolean blocked = run_is_blocked(run);

    /* Every iteration's times lie after the start of the search's clock. */
    run->trace->began = g_get_monotonic_time() - (g_get_real_time() - run->options.clock);
    turning.rewind &= ((Loop *) run)->can_rewind && !blocked;
    return run->trace->error == NULL &&
           (blocked || (run_roll_back(run, error) && run_finish_programs(run))) &&
           run->engine->search->end_iteration(run->scratch, turning, iteration, error) &&
           turning.rewind && !iteration->changed_catalogs && !iteration->filled_log &&
           (!iteration->changed_sessions || reset_sessions(run, error));
}

/* Steps are prepared once several iterations have left all as it was, and until one does not. */
static void
keep_plans_exact(Loop *loop, Iteration *iteration, gboolean goes_on, GError **error)
{
    const Trace *trace = loop->run.trace;

    if (!goes_on || iteration->changed_sizes || iteration->changed_sessions ||
        (trace->effects & PREPARED_UNFIT_EFFECTS))
    {
        iteration->is_void = loop->prepared != NULL && trace->error == NULL && *error == NULL;
        loop->steady = UNSTEADY;
        g_clear_pointer(&loop->prepared, prepared_free);
    }
    else if (loop->steady != UNSTEADY && ++loop->steady == ITERATIONS_BEFORE_PREPARING)
        loop->prepared = prepared_new(trace, &loop->run.sessions, error);
}

Trace *
loop_next(Run *run, Turning turning, Iteration *iteration)
{
    Loop *loop = (Loop *) run;
    Trace *trace = run->trace;
    GError *error = NULL;
    gboolean goes_on = end_iteration(run, turning, iteration, &error);

    keep_plans_exact(loop, iteration, goes_on, &error);
    if (error != NULL)
        trace_fail(trace, 0, error);
    if (!goes_on || error != NULL)
    {
        loop->needs_tables = iteration->changed_catalogs || !turning.rewind;
        return NULL;
    }
    g_clear_pointer(&run->programs, programs_free);
    run->trace = trace_new(trace->scenario, trace->forced_level, trace->unit);
    run->trace->server_major = trace->server_major;
    run->trace->engine = trace->engine;
    run->trace->product = trace->product;
    run->trace->effects = trace->effects & EFFECTS_SEEDED; /* the set-up's are among them */
    return trace;
}

Trace *
loop_end(Run *run)
{
    g_clear_pointer(&((Loop *) run)->prepared, prepared_free);
    return run_end(run);
}

guint
loop_backends(const Run *run, int *pids)
{
    guint count = 0;

    for (; count < run->sessions.count; count++)
        pids[count] = run->sessions.connections[count]->pid;
    pids[count++] = run->scratch->observer->pid;
    if (run->evaluator.connection != NULL)
        pids[count++] = run->evaluator.connection->pid;
    return count;
}

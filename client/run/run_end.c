/*
 * The end of a run, or of a lap: rolling back, reading the results, and letting the backends go.
 */
#include "run/owner.h"
#include "run/run_private.h"
#include "engine/postgres/observer.h"

/* A search that is over sooner would not repay it. */
#define LAPS_BEFORE_PREPARING 8

/* Ends a backend, at once if it is in the middle of a statement. */
static gboolean
dismiss(Run *run, Connection *connection, GError **error)
{
    if (connection_is_busy(connection))
    {
        if (connection_is_busy(run->observer))
            return status_fail(error, STATUS_NO_VERDICT, "the observer is stuck");
        if (!connection_execute(run->observer, error, "SELECT pg_terminate_backend(%d)",
                                connection_pid(connection)))
            return FALSE;
    }
    return connection_await_exit(connection, error);
}

/* A blocked session whose end will release no other, if there is one; else any blocked one. */
static int
last_in_line(const Run *run)
{
    SessionSet awaited = 0;
    int choice = NONE;

    for (guint i = 0; i < run->sessions.count; i++)
        awaited |= run->current[i] != NULL ? run->sessions.blockers[i] : 0;
    for (guint i = 0; i < run->sessions.count; i++)
        if (run->current[i] != NULL && (choice == NONE || !(awaited & SESSION_BIT(i))))
            choice = (int) i;
    return choice;
}

static gboolean
has_prepared(const Trace *trace)
{
    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        /* One that never ended may have done anything. */
        if (step->sent && step->reply == NULL)
            return TRUE;
        for (guint j = 0; step->sent && j < step->reply->results->len; j++)
            if (g_strcmp0(((const Result *) step->reply->results->pdata[j])->tag,
                          "PREPARE TRANSACTION") == 0)
                return TRUE;
    }
    return trace->scenario->spec != NULL && trace->transcript != NULL;
}

/* Waiters go before those that they wait for, so that no blocked step gets to finish. */
static gboolean
roll_back_unfinished(Run *run, GError **error)
{
    const GPtrArray *names = run->trace->scenario->sessions;
    g_autoptr(GPtrArray) gids = g_ptr_array_new_with_free_func(g_free);

    for (int i; (i = last_in_line(run)) != NONE; run->current[i] = NULL)
        if (!dismiss(run, run->sessions.connections[i], error))
            return FALSE;
    for (guint i = 0; i < run->sessions.count; i++)
    {
        if (!connection_in_transaction(run->sessions.connections[i]))
            continue;
        trace_add_problem(run->trace, STATUS_PASSED, 0,
                          "%s was left inside a transaction, which was rolled back",
                          (char *) names->pdata[i]);
        if (!connection_execute(run->sessions.connections[i], error, "ROLLBACK"))
            return FALSE;
    }
    if (has_prepared(run->trace) && !observer_roll_back_prepared(run->observer, gids, error))
        return FALSE;
    for (guint i = 0; i < gids->len; i++)
        trace_add_problem(run->trace, STATUS_PASSED, 0,
                          "the transaction %s was left prepared, and was rolled back",
                          (char *) gids->pdata[i]);
    return TRUE;
}

/* Resets a backend and pools it, or else sees it out.  Either way it holds no lock afterwards. */
static gboolean
release(Run *run, Connection **connection, GError **error)
{
    if (*connection == NULL)
        return TRUE;
    if (run->shares_backends && run->trace->error == NULL && connection_is_open(*connection) &&
        (run->options.series != NULL || connection_execute(*connection, NULL, "DISCARD ALL")))
    {
        pool_keep(scratch_pool(run->scratch), g_steal_pointer(connection));
        return TRUE;
    }

    g_autoptr(Connection) leaving = g_steal_pointer(connection);

    if (dismiss(run, leaving, error))
        return TRUE;
    scratch_spoil(run->scratch);
    return FALSE;
}

/* Goes on after a failure, and reports the first. */
static gboolean
release_sessions(Run *run, GError **error)
{
    gboolean ok = TRUE;

    for (guint i = 0; i < run->sessions.count; i++)
        ok = release(run, &run->sessions.connections[i], ok ? error : NULL) && ok;
    return ok;
}

/* Every session has let go of its locks by now. */
static gboolean
finish_programs(Run *run)
{
    if (run->programs != NULL)
        programs_finish(run->programs);
    return run->trace->error == NULL;
}

static gboolean
reset_sessions(Run *run, GError **error)
{
    for (guint i = 0; i < run->sessions.count; i++)
        if (!connection_execute(run->sessions.connections[i], error, "DISCARD ALL"))
            return FALSE;
    return run_apply_settings(run, 0);
}

/* Returns whether the next lap can follow. */
static gboolean
turn(Run *run, guint nsteps, gboolean rewind, Lap *lap, GError **error)
{
    gboolean blocked = last_in_line(run) != NONE;

    rewind &= run->can_rewind && !blocked;
    return run->trace->error == NULL &&
           (blocked || (roll_back_unfinished(run, error) && finish_programs(run))) &&
           lap_turn(run->observer, nsteps, rewind, lap, error) && rewind &&
           !lap->changed_catalogs && !lap->filled_log &&
           (!lap->changed_sessions || reset_sessions(run, error));
}

/* Steps are prepared once several laps have left all as it was, and until one does not. */
static void
keep_plans_exact(Run *run, Lap *lap, gboolean goes_on, GError **error)
{
    if (!goes_on || lap->changed_sizes || lap->changed_sessions)
    {
        lap->is_void = run->prepared != NULL && run->trace->error == NULL && *error == NULL;
        run->steady_laps = UNSTEADY;
        g_clear_pointer(&run->prepared, prepared_free);
    }
    else if (run->steady_laps != UNSTEADY && ++run->steady_laps == LAPS_BEFORE_PREPARING)
        run->prepared = prepared_new(run->trace, &run->sessions, run->observer, error);
}

Trace *
run_lap(Run *run, guint nsteps, gboolean rewind, Lap *lap)
{
    Trace *trace = run->trace;
    GError *error = NULL;
    gboolean goes_on = turn(run, nsteps, rewind, lap, &error);

    keep_plans_exact(run, lap, goes_on, &error);
    if (error != NULL)
        trace_fail(trace, 0, error);
    if (!goes_on || error != NULL)
    {
        run->needs_tables = lap->changed_catalogs || !rewind;
        return NULL;
    }
    g_clear_pointer(&run->programs, programs_free);
    run->trace = trace_new(trace->scenario, trace->forced_level, trace->unit);
    run->trace->server_major = trace->server_major;
    return trace;
}

/* A search's recording must not meet the next run's backends, whose waits it would take over. */
static gboolean
stop_recording(Run *run, GError **error)
{
    if (run->options.pacer != NULL)
        return lap_finish(run->observer, error);
    return run->options.unrecorded ||
           (connection_execute(run->observer, error, "SELECT isolate.stop()") &&
            recording_read(run->trace->recording, run->observer, run->options.brief, error));
}

static gboolean
conclude(Run *run, GError **error)
{
    gboolean stuck = last_in_line(run) != NONE || trace_status(run->trace) != STATUS_PASSED;
    gboolean verbatim = run->options.verbatim;

    /* Sessions that never reached their teardowns are unfit for the next permutation. */
    if (stuck && run->options.series != NULL)
        run->shares_backends = FALSE;
    return ((verbatim && !stuck) || roll_back_unfinished(run, error)) &&
           stop_recording(run, error) && release_sessions(run, error) &&
           (verbatim || finish_programs(run)) &&
           (!run->needs_tables || owner_read_tables(run->owner, run->trace)) &&
           (run->options.series == NULL ||
            owner_tear_down(run->owner, run->trace, run->options.timeout));
}

/* After a failure, leaves no transaction and no recording for the next run to meet. */
static gboolean
abandon(Run *run)
{
    return run->observer != NULL && !connection_is_busy(run->observer) &&
           observer_roll_back_prepared(run->observer, NULL, NULL) &&
           connection_execute(run->observer, NULL, "SELECT isolate.reset()");
}

Trace *
run_end(Run *run)
{
    Trace *trace = run->trace;
    GError *error = NULL;

    if (trace->error == NULL && !conclude(run, &error) && error != NULL)
        trace_fail(trace, 0, error);
    release_sessions(run, NULL);
    release(run, &run->evaluator.connection, NULL);
    release(run, &run->owner, NULL);
    g_clear_pointer(&run->programs, programs_free);
    g_clear_pointer(&run->prepared, prepared_free);
    if (trace->error != NULL && !abandon(run))
        scratch_spoil(run->scratch);
    run_adopt_roles(run);
    g_free(run);
    return trace;
}

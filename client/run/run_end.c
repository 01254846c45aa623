/*
 * The end of a run: rolling back, reading the results, and letting the backends go.
 */
#include "run/mode.h"

/* A blocked session whose end will release no other, if there is one; else any blocked one. */
static int
next_to_terminate(const Run *run)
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

gboolean
run_is_blocked(const Run *run)
{
    return next_to_terminate(run) != NONE;
}

/* Waiters go before those that they wait for, so that no blocked step gets to finish. */
gboolean
run_roll_back(Run *run, GError **error)
{
    const GPtrArray *names = run->trace->scenario->sessions;
    g_autoptr(GPtrArray) gids = g_ptr_array_new_with_free_func(g_free);

    /* A step that never ended may have done anything. */
    run->may_be_prepared |= run_is_blocked(run);
    for (int i; (i = next_to_terminate(run)) != NONE; run->current[i] = NULL)
        if (!run->engine->owner->terminate(run->scratch, run->sessions.connections[i], error))
            return FALSE;
    for (guint i = 0; i < run->sessions.count; i++)
    {
        if (!run->sessions.connections[i]->in_transaction)
            continue;
        trace_add_problem(run->trace, STATUS_PASSED, 0,
                          "%s was left inside a transaction, which was rolled back",
                          (char *) names->pdata[i]);
        if (!connection_execute(run->sessions.connections[i], error, "ROLLBACK"))
            return FALSE;
    }
    if (run->may_be_prepared && run->engine->observer->roll_back_prepared != NULL &&
        !run->engine->observer->roll_back_prepared(run->scratch->observer, gids, error))
        return FALSE;
    run->may_be_prepared = FALSE;
    for (guint i = 0; i < gids->len; i++)
        trace_add_problem(run->trace, STATUS_PASSED, 0,
                          "the transaction %s was left prepared, and was rolled back",
                          (char *) gids->pdata[i]);
    return TRUE;
}

void
run_forbid_reuse(Run *run)
{
    run->reuse = REUSE_NEVER;
}

static gboolean
release(Run *run, Connection **connection, GError **error)
{
    return *connection == NULL ||
           run->engine->owner->release(run->scratch, g_steal_pointer(connection),
                                       run->trace->error == NULL ? run->reuse : REUSE_NEVER, error);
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

gboolean
run_finish_programs(Run *run)
{
    if (run->programs != NULL)
        programs_finish(run->programs);
    return run->trace->error == NULL;
}

gboolean
run_finish(Run *run, gboolean read_tables, GError **error)
{
    if (!release_sessions(run, error) || !run_finish_programs(run))
        return FALSE;
    if (!read_tables ||
        run->engine->owner->read_tables(run->owner, TRACE_MAX_ROWS, run->trace->tables, error))
        return TRUE;
    g_prefix_error(error, "could not read the final tables: ");
    return FALSE;
}

gboolean
run_conclude(Run *run, GError **error)
{
    const ObserverOps *ops = run->engine->observer;
    Wanted wanted = run->options.wanted;

    return run_roll_back(run, error) &&
           (wanted >= WANT_RESULTS || (ops->stop_recording(run->scratch, error) &&
                                       ops->read_recording(run->scratch, run->trace->recording,
                                                           wanted == WANT_VERDICT, error))) &&
           run_finish(run, TRUE, error);
}

Trace *
run_end(Run *run)
{
    Trace *trace = run->trace;
    GError *error = NULL;

    if (trace->error == NULL && !run->mode->conclude(run, &error) && error != NULL)
        trace_fail(trace, 0, error);
    release_sessions(run, NULL);
    release(run, &run->evaluator.connection, NULL);
    release(run, &run->owner, NULL);
    g_clear_pointer(&run->programs, programs_free);
    if (trace->error != NULL)
        run->engine->observer->abandon(run->scratch);
    run_drop_roles_later(run);
    g_free(run);
    return trace;
}

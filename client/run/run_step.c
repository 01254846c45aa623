/*
 * The steps of a run: sending one, and writing into the trace what came of it.
 */
#include "run/glances.h"
#include "run/inspection.h"
#include "run/notifications.h"

Trace *
run_trace(const Run *run)
{
    return run->trace;
}

Programs *
run_programs(Run *run)
{
    if (run->programs == NULL)
        run->programs = programs_new(run->trace, &run->evaluator);
    return run->programs;
}

TraceStep *
run_blocked_step(const Run *run, guint session)
{
    return run->current[session];
}

static void
add_event(Run *run, EventKind kind, TraceStep *step)
{
    Event event = {kind, step,
                   kind == EVENT_WAITS ? run->sessions.blockers[step->step->session] : 0,
                   step->paused};

    g_array_append_val(run->trace->events, event);
}

/* Brings the trace up to date with one session's step. */
static void
note_progress(Run *run, guint session, SessionSet earlier_blockers)
{
    Connection *connection = run->sessions.connections[session];
    TraceStep *step = run->current[session];
    SessionSet blockers = run->sessions.blockers[session];

    /* A wait that the deadlock check ends is over before it can be observed. */
    step->blocked |= blockers != 0 || connection->news.deadlocked || connection->news.waited;
    if (step->paused.kind == 0 && connection->paused.kind != 0)
    {
        step->paused = connection->paused;
        add_event(run, EVENT_PAUSED, step);
    }
    step->paused = connection->paused;
    if (connection->busy)
    {
        if (blockers != 0 && blockers != earlier_blockers)
            add_event(run, EVENT_WAITS, step);
        return;
    }
    step->reply = g_steal_pointer(&connection->reply);
    if (run->engine->observer->mark_ordered != NULL)
        run->engine->observer->mark_ordered(
            run->scratch, step->bound != NULL ? step->bound->sql : step->sql, step->reply);
    for (guint i = 0; i < step->reply->results->len; i++)
        run->may_be_prepared |=
            g_str_equal(((Result *) step->reply->results->pdata[i])->tag, "PREPARE TRANSACTION");
    step->protocol = g_steal_pointer(&connection->protocol);
    run->trace->effects |= connection->effects;
    trace_add_flows(run->trace, step->reply, step->bound, step);
    step->ends_transaction = !connection->in_transaction;
    run->current[session] = NULL;
    add_event(run, EVENT_ENDED, step);
}

static gboolean
fail_at_step(Run *run, const TraceStep *step, GError *error)
{
    g_prefix_error(&error, "step %d (%s): ", step->number, trace_session(run->trace, step));
    trace_fail(run->trace, step->step->sql.line, error);
    return FALSE;
}

/* Could the other have got ahead of the victim, rather than only gone on when it failed? */
static gboolean
rivals_victim(const Sessions *before, const guint *grants, guint other, guint victim)
{
    return (before->blockers[other] & before->blockers[victim]) != 0 ||
           before->connections[other]->news.grants > grants[other] + 1;
}

/* A deadlock's victim was not released: it lets the others go, by failing. */
static void
mark_races(const GPtrArray *released, const Sessions *before, const guint *grants)
{
    g_autoptr(GPtrArray) racers = g_ptr_array_new();

    for (guint i = 0; i < released->len; i++)
    {
        TraceStep *step = released->pdata[i];
        gboolean races = step->reply == NULL || !(step->reply->error_kind & ERROR_DEADLOCK);

        for (guint j = 0; !races && j < released->len; j++)
            races = j != i &&
                    rivals_victim(before, grants, ((TraceStep *) released->pdata[j])->step->session,
                                  step->step->session);
        if (races)
            g_ptr_array_add(racers, step);
    }
    for (guint i = 0; racers->len > 1 && i < racers->len; i++)
        ((TraceStep *) racers->pdata[i])->raced = TRUE;
}

/* Waits for rest.  The mover's step comes first in the trace, then those that it released. */
static gboolean
settle(Run *run, guint mover, SessionSet awaited)
{
    Sessions *sessions = &run->sessions;
    Sessions before = *sessions;
    guint grants[SCENARIO_MAX_SESSIONS] = {0};
    g_autoptr(GPtrArray) released = g_ptr_array_new();
    guint culprit = mover;
    guint first_event = run->trace->events->len;
    GError *error = NULL;

    for (guint i = 0; i < before.count; i++)
        grants[i] = sessions->connections[i]->news.grants;
    if (!run->mode->settle(run, awaited, &culprit, &error))
        return fail_at_step(run, run->current[culprit], error);

    note_progress(run, mover, before.blockers[mover]);
    for (guint i = 0; i < before.count; i++)
    {
        const Connection *connection = sessions->connections[i];

        if (i == mover || run->current[i] == NULL)
            continue;
        if (!connection->busy || connection->news.grants > grants[i])
            g_ptr_array_add(released, run->current[i]);
        note_progress(run, i, before.blockers[i]);
    }
    if (released->len > 1)
        mark_races(released, &before, grants);
    if (!notifications_collect(run, first_event, &error) ||
        (run->trace->inspection != NULL && !inspection_look(run->trace, sessions, &error)))
    {
        trace_fail(run->trace, 0, error);
        return FALSE;
    }
    if (run->trace->glances != NULL)
        glances_add(run->trace, sessions, run->evaluator.connection);
    if (run->programs != NULL)
        programs_update(run->programs);
    return TRUE;
}

gboolean
run_send_text(Run *run, const TraceStep *step, GError **error)
{
    Connection *connection = run->sessions.connections[step->step->session];
    const Bound *bound = step->bound;
    Message message = {bound != NULL ? bound->sql : step->sql,
                       TRACE_MAX_ROWS,
                       bound != NULL ? bound->parameters : NULL,
                       step->number,
                       step->tied ? step->unit : 0,
                       run->options.protocol,
                       step->pauses};

    return connection->ops->send(connection, &message, error);
}

gboolean
run_send(Run *run, TraceStep *step)
{
    if (run->trace->error != NULL)
        return FALSE;

    guint session = step->step->session;
    GError *error = NULL;

    g_assert(run->current[session] == NULL);
    if (!run->mode->send(run, step, &error))
        return fail_at_step(run, step, error);
    step->sent = TRUE;
    run->current[session] = step;
    add_event(run, EVENT_SENT, step);
    return TRUE;
}

gboolean
run_watch(Run *run, guint session)
{
    return run->trace->error == NULL && settle(run, session, 0);
}

gboolean
run_step(Run *run, TraceStep *step)
{
    return run_send(run, step) && run_watch(run, step->step->session);
}

gboolean
run_resume(Run *run, TraceStep *step)
{
    guint session = step->step->session;
    GError *error = NULL;

    if (run->trace->error != NULL)
        return FALSE;
    g_assert(run->current[session] == step && step->paused.kind != 0);
    if (!run->engine->search->resume(run->scratch, run->sessions.connections[session], &error))
        return fail_at_step(run, step, error);
    add_event(run, EVENT_RESUMED, step);
    step->paused = (Point){0};
    return settle(run, session, 0);
}

gboolean
run_await(Run *run, guint session)
{
    return run->trace->error == NULL && settle(run, session, SESSION_BIT(session));
}

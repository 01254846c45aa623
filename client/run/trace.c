#include "run/trace.h"

#include <string.h>

#include "scenario/override.h"

static void
trace_step_free(gpointer data)
{
    TraceStep *step = data;

    g_clear_pointer(&step->reply, reply_free);
    g_clear_pointer(&step->bound, bound_free);
    g_clear_pointer(&step->protocol, g_ptr_array_unref);
    g_clear_pointer(&step->deliveries, g_array_unref);
    g_free(step->sql);
    g_free(step->pauses);
    g_free(step);
}

static void
check_free(gpointer data)
{
    Check *check = data;

    g_clear_pointer(&check->columns, g_ptr_array_unref);
    g_clear_pointer(&check->row, g_ptr_array_unref);
    g_array_unref(check->unchecked);
    g_free(check);
}

static void
problem_clear(gpointer data)
{
    g_free(((Problem *) data)->message);
}

static void
flow_clear(gpointer flow)
{
    g_free(((Flow *) flow)->words);
    g_clear_pointer(&((Flow *) flow)->parameters, g_ptr_array_unref);
}

void
trace_add_flows(Trace *trace, const Reply *reply, const Bound *bound, const TraceStep *step)
{
    for (guint i = 0; reply->flows != NULL && i < reply->flows->len; i++)
    {
        Flow flow = {g_strdup(reply->flows->pdata[i]),
                     bound != NULL ? g_ptr_array_ref(bound->parameters) : NULL, step};

        g_array_append_val(trace->flows, flow);
    }
}

Trace *
trace_new(const Scenario *scenario, Level forced_level, Unit unit)
{
    Trace *trace = g_new0(Trace, 1);

    trace->scenario = scenario;
    trace->began = g_get_monotonic_time();
    trace->forced_level = forced_level;
    trace->unit = unit;
    trace->steps = g_ptr_array_new_with_free_func(trace_step_free);
    trace->events = g_array_new(FALSE, FALSE, sizeof(Event));
    trace->tables = tables_new();
    trace->checks = g_ptr_array_new_with_free_func(check_free);
    trace->rollbacks = g_ptr_array_new_with_free_func((GDestroyNotify) step_free);
    trace->flows = g_array_new(FALSE, FALSE, sizeof(Flow));
    g_array_set_clear_func(trace->flows, flow_clear);
    trace->recording = recording_new();
    trace->serial_order = g_ptr_array_new();
    trace->problems = g_array_new(FALSE, FALSE, sizeof(Problem));
    g_array_set_clear_func(trace->problems, problem_clear);
    return trace;
}

void
trace_free(Trace *trace)
{
    g_ptr_array_unref(trace->steps);
    g_array_unref(trace->events);
    g_ptr_array_unref(trace->tables);
    g_clear_pointer(&trace->glances, g_ptr_array_unref);
    g_free(trace->glance_mark);
    g_ptr_array_unref(trace->checks);
    g_ptr_array_unref(trace->rollbacks);
    g_array_unref(trace->flows);
    recording_free(trace->recording);
    g_ptr_array_unref(trace->serial_order);
    g_array_unref(trace->problems);
    g_clear_pointer(&trace->inspection, trace->free_inspection);
    g_clear_error(&trace->error);
    g_clear_pointer(&trace->transcript, trace->free_transcript);
    g_free(trace);
}

TraceStep *
trace_add_step(Trace *trace, const Step *step)
{
    TraceStep *added = g_new0(TraceStep, 1);

    g_ptr_array_add(trace->steps, added);
    added->number = (int) trace->steps->len;
    added->step = step;
    added->sql = override_level(step->sql.text, trace->forced_level);
    for (guint i = 0; step->pauses != NULL && i < step->pauses->len; i++)
        added->pauses =
            point_append_name(added->pauses, g_array_index(step->pauses, Pause, i).point);
    return added;
}

void
trace_bind_step(TraceStep *step, const GPtrArray *variables)
{
    g_clear_pointer(&step->bound, bound_free);
    if (step->step->arguments == NULL && strchr(step->sql, ':') == NULL)
        return;
    step->bound = bind_sql(step->sql, step->step->arguments, variables);
    if (step->bound->used->len == 0)
        g_clear_pointer(&step->bound, bound_free);
}

TraceStep *
trace_add_rollback(Trace *trace, const TraceStep *failed)
{
    Step *rollback = step_new(failed->step->session, "ROLLBACK", failed->step->sql.line);
    TraceStep *added = trace_add_step(trace, rollback);

    g_ptr_array_add(trace->rollbacks, rollback);
    added->attempt = failed->attempt;
    added->unit = failed->unit;
    added->undoes = failed->number;
    return added;
}

Check *
trace_add_check(Trace *trace, const Invariant *invariant)
{
    Check *check = g_new0(Check, 1);

    check->invariant = invariant;
    check->unchecked = g_array_new(FALSE, FALSE, sizeof(int));
    g_ptr_array_add(trace->checks, check);
    return check;
}

void
trace_add_problem(Trace *trace, Status status, int line, const char *format, ...)
{
    Problem problem = {.status = status, .line = line};
    va_list arguments;

    va_start(arguments, format);
    problem.message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_array_append_val(trace->problems, problem);
}

void
trace_fail(Trace *trace, int line, GError *error)
{
    if (line > 0)
        g_prefix_error(&error, "%s:%d: ", trace->scenario->source, line);
    else
        g_prefix_error(&error, "%s: ", trace->scenario->source);
    if (trace->error == NULL)
        trace->error = error;
    else
        g_error_free(error);
}

Status
trace_status(const Trace *trace)
{
    Status status = STATUS_PASSED;

    if (trace->error != NULL)
        return (Status) trace->error->code;
    for (guint i = 0; i < trace->problems->len; i++)
        status = status_combine(status, g_array_index(trace->problems, Problem, i).status);
    return status;
}

Level
trace_level(const Trace *trace)
{
    const GPtrArray *transactions = trace->recording->transactions;
    Level strongest = LEVEL_UNSET;

    for (guint i = 0; i < transactions->len; i++)
    {
        const Transaction *transaction = transactions->pdata[i];

        for (Level level = strongest + 1; level <= LEVEL_SERIALIZABLE; level++)
            if (g_strcmp0(transaction->isolation, level_name(level)) == 0)
                strongest = level;
    }
    return strongest;
}

const Finding *
trace_find_anomaly(const Trace *trace, const AnomalyKind *kind)
{
    const GPtrArray *anomalies = trace->recording->anomalies;

    for (guint i = 0; i < anomalies->len; i++)
        if (g_str_equal(((Finding *) anomalies->pdata[i])->code, kind->code))
            return anomalies->pdata[i];
    return NULL;
}

gboolean
trace_has_anomaly(const Trace *trace, const AnomalyKind *kind)
{
    return trace_find_anomaly(trace, kind) != NULL;
}

char *
trace_title(const Trace *trace, const char *scenario)
{
    if (trace->permutation == 0)
        return g_strdup(scenario);
    return g_strdup_printf("%s, permutation %u", scenario, trace->permutation);
}

const char *
trace_session(const Trace *trace, const TraceStep *step)
{
    return trace->scenario->sessions->pdata[step->step->session];
}

GPtrArray *
trace_session_names(const Trace *trace, SessionSet sessions)
{
    GPtrArray *names = g_ptr_array_new();

    for (guint i = 0; i < trace->scenario->sessions->len; i++)
        if (sessions & SESSION_BIT(i))
            g_ptr_array_add(names, trace->scenario->sessions->pdata[i]);
    if (sessions & PREPARED_BIT)
        g_ptr_array_add(names, "a prepared transaction");
    return names;
}

char *
names_join(const GPtrArray *names, const char *separator)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(list, "%s%s", i > 0 ? separator : "", (char *) names->pdata[i]);
    return g_string_free(list, FALSE);
}

SessionSet
trace_left_open(const Trace *trace)
{
    SessionSet open = 0;

    for (guint i = 0; i < trace->events->len; i++)
    {
        const TraceStep *step = g_array_index(trace->events, Event, i).step;
        SessionSet session = SESSION_BIT(step->step->session);

        open = step->reply != NULL && !step->ends_transaction ? open | session : open & ~session;
    }
    for (guint i = 0; open != 0 && i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        if (!step->sent && !step->skipped)
            open &= ~SESSION_BIT(step->step->session);
    }
    return open;
}

SessionSet
trace_last_blockers(const Trace *trace, const TraceStep *step)
{
    for (guint i = trace->events->len; i-- > 0;)
        if (g_array_index(trace->events, Event, i).step == step)
            return g_array_index(trace->events, Event, i).blockers;
    return 0;
}

gboolean
trace_has_race(const Trace *trace)
{
    for (guint i = 0; i < trace->steps->len; i++)
        if (((const TraceStep *) trace->steps->pdata[i])->raced)
            return TRUE;
    return FALSE;
}

#include "run/schedule.h"

/* Going on would race the next steps against a timer in the server. */
static gboolean
expects_timeout(const TraceStep *step)
{
    return step->repeats == 0 && step_expects_timeout(step->step);
}

static guint
paused_until(const TraceStep *step)
{
    const GArray *pauses = step->step->pauses;

    for (guint i = 0; pauses != NULL && i < pauses->len; i++)
        if (point_equal(g_array_index(pauses, Pause, i).point, step->paused))
            return g_array_index(pauses, Pause, i).until;
    return 0;
}

/* The paused step that is due first, if it is due before the position. */
static TraceStep *
next_to_resume(const Run *run, guint position)
{
    TraceStep *next = NULL;

    for (guint i = 0; run_trace(run)->error == NULL && i < run_trace(run)->scenario->sessions->len;
         i++)
    {
        TraceStep *step = run_blocked_step(run, i);

        if (step != NULL && step->paused.kind != 0 && paused_until(step) < position)
        {
            next = step;
            position = paused_until(step);
        }
    }
    return next;
}

TraceStep *
schedule_next(Run *run)
{
    const Programs *programs = run_programs(run);
    TraceStep *next = NULL;
    int earliest = G_MAXINT;

    for (guint i = 0; i < run_trace(run)->scenario->sessions->len; i++)
    {
        TraceStep *step = programs_next(programs, i);

        if (step != NULL && run_blocked_step(run, i) == NULL &&
            programs_place(programs, i) < earliest)
        {
            next = step;
            earliest = programs_place(programs, i);
        }
    }

    TraceStep *paused = next_to_resume(run, next != NULL ? next->step->position : G_MAXUINT);

    return paused != NULL ? paused : next;
}

gboolean
schedule_send(Run *run, TraceStep *step)
{
    return (step->paused.kind != 0 ? run_resume(run, step) : run_step(run, step)) &&
           (step->reply != NULL || !expects_timeout(step) || run_await(run, step->step->session));
}

Trace *
schedule_run(Scratch *scratch, const Scenario *scenario, const RunOptions *options)
{
    Run *run = run_begin(scratch, scenario, options);

    for (TraceStep *next; (next = schedule_next(run)) != NULL;)
        schedule_send(run, next);
    return run_end(run);
}

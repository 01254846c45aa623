#include "ops/stepper.h"

#include "replay/serial.h"
#include "run/schedule.h"
#include "run/verdict.h"
#include "sql/token.h"

#define SESSION_NAME "^[a-z_][a-z0-9_-]{0,29}$"

struct Stepper
{
    Scenario *scenario;
    RunOptions options;
    Scratch *scratch;
    Run *run;
    GPtrArray *moves;     /* a typed Step, or NULL for the schedule's next */
    GPtrArray *typed;     /* every Step ever typed, as traces point to them */
    guint events_read;    /* how many there were when the recording was last read */
    GHashTable *revealed; /* the numbers of the steps that have been sent, in any replay */
    Score score;
};

static gboolean
was_typed(gconstpointer typed, const char *role)
{
    const GPtrArray *steps = typed;

    for (guint i = 0; i < steps->len; i++)
        if (token_has_name(((Step *) steps->pdata[i])->sql.text, role))
            return TRUE;
    return FALSE;
}

static void
forget_recording(Stepper *stepper)
{
    Trace *trace = run_trace(stepper->run);

    recording_free(trace->recording);
    trace->recording = recording_new();
    stepper->events_read = 0;
}

static void
begin(Stepper *stepper)
{
    stepper->run = run_begin(stepper->scratch, stepper->scenario, &stepper->options);
    run_programs(stepper->run); /* so that the written steps get the first numbers */
}

/* Typed SQL can leave in a backend what a reset does not undo. */
static Trace *
end(Stepper *stepper)
{
    forget_recording(stepper);
    if (stepper->typed->len > 0)
        run_forbid_reuse(stepper->run);

    Trace *trace = run_end(g_steal_pointer(&stepper->run));

    if (stepper->typed->len > 0 && stepper->scratch->engine->database->drop_roles_later != NULL)
        stepper->scratch->engine->database->drop_roles_later(stepper->scratch, was_typed,
                                                             stepper->typed);
    return trace;
}

Stepper *
stepper_open(Scenario *scenario, const OpsOptions *options, GError **error)
{
    ServerOptions server = server_or_engine(&options->server, scenario->engine);
    Scratch *scratch = scratch_open(&server, error);

    if (scratch == NULL)
        return NULL;

    Stepper *stepper = g_new(Stepper, 1);

    *stepper = (Stepper){.scenario = scenario,
                         .options = options->run,
                         .scratch = scratch,
                         .moves = g_ptr_array_new(),
                         .typed = g_ptr_array_new_with_free_func((GDestroyNotify) step_free),
                         .revealed = g_hash_table_new(NULL, NULL)};
    stepper->options.inspect = stepper->options.protocol = TRUE;
    begin(stepper);
    if (run_trace(stepper->run)->error == NULL)
        return stepper;
    g_propagate_error(error, g_error_copy(run_trace(stepper->run)->error));
    stepper_close(stepper, NULL, NULL, NULL);
    return NULL;
}

const Trace *
stepper_trace(Stepper *stepper)
{
    Trace *trace = run_trace(stepper->run);
    GError *error = NULL;

    if (trace->error != NULL || stepper->events_read == trace->events->len)
        return trace;
    forget_recording(stepper);
    stepper->events_read = trace->events->len;
    if (!stepper->scratch->engine->observer->read_recording(stepper->scratch, trace->recording,
                                                            FALSE, &error))
        trace_fail(trace, 0, error);
    return trace;
}

const TraceStep *
stepper_next(Stepper *stepper)
{
    return schedule_next(stepper->run);
}

static gboolean
check_alive(const Stepper *stepper, GError **error)
{
    return run_trace(stepper->run)->error == NULL ||
           status_fail(error, STATUS_BAD_INPUT, "this run cannot go on, but it can go back");
}

/* A wait can end by itself, as with lock_timeout, while the user thinks. */
static void
catch_up(Stepper *stepper, guint session)
{
    if (run_blocked_step(stepper->run, session) != NULL)
        run_watch(stepper->run, session);
}

static gboolean
forward(Stepper *stepper, GError **error)
{
    for (guint i = 0; i < stepper->scenario->sessions->len && stepper_next(stepper) == NULL; i++)
        catch_up(stepper, i);

    TraceStep *step = schedule_next(stepper->run);

    if (!check_alive(stepper, error))
        return FALSE;
    if (step == NULL)
        return status_fail(error, STATUS_BAD_INPUT, "no step of the schedule can run");
    g_ptr_array_add(stepper->moves, NULL);
    g_hash_table_add(stepper->revealed, GINT_TO_POINTER(step->number));
    schedule_send(stepper->run, step);
    return TRUE;
}

gboolean
stepper_forward(Stepper *stepper, gint64 count, GError **error)
{
    gboolean moved = forward(stepper, error);

    while (moved && --count > 0 && forward(stepper, NULL))
        continue;
    return moved;
}

gboolean
stepper_guess(Stepper *stepper, const Guess *guess, gboolean *right, GError **error)
{
    const TraceStep *step = stepper_next(stepper);
    guint revealed = g_hash_table_size(stepper->revealed);

    if (step == NULL)
        return status_fail(error, STATUS_BAD_INPUT, "there is no step to guess at");
    if (!forward(stepper, error))
        return FALSE;
    *right = guess_is_right(guess, step);
    if (g_hash_table_size(stepper->revealed) > revealed)
    {
        stepper->score.asked++;
        stepper->score.right += *right;
    }
    return TRUE;
}

Score
stepper_score(const Stepper *stepper)
{
    return stepper->score;
}

static gboolean
check_free(Stepper *stepper, guint session, GError **error)
{
    catch_up(stepper, session);

    const TraceStep *blocked = run_blocked_step(stepper->run, session);

    return blocked == NULL ||
           status_fail(error, STATUS_BAD_INPUT, "%s is still %s at step %d",
                       (char *) stepper->scenario->sessions->pdata[session],
                       blocked->paused.kind != 0 ? "paused" : "waiting", blocked->number);
}

static void
send_typed(Stepper *stepper, Step *step)
{
    g_ptr_array_add(stepper->moves, step);
    run_step(stepper->run, trace_add_step(run_trace(stepper->run), step));
}

static gboolean
find_or_open_session(Stepper *stepper, const char *name, guint *index, GError **error)
{
    const GPtrArray *names = stepper->scenario->sessions;

    for (*index = 0; *index < names->len; (*index)++)
        if (g_ascii_strcasecmp(names->pdata[*index], name) == 0)
            return TRUE;
    if (!g_regex_match_simple(SESSION_NAME, name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return status_fail(error, STATUS_BAD_INPUT,
                           "\"%.60s\" cannot name a session; use up to 30 letters, digits, _ and -",
                           name);
    if (!scenario_add_session(stepper->scenario, name, index, error))
        return FALSE;
    run_add_sessions(stepper->run);
    return check_alive(stepper, error);
}

gboolean
stepper_type(Stepper *stepper, const char *session, const char *sql, GError **error)
{
    guint index;

    if (*sql == '\0' || !g_utf8_validate(sql, -1, NULL))
        return status_fail(error, STATUS_BAD_INPUT, "the SQL is %s",
                           *sql ? "not UTF-8" : "missing");
    if (!check_alive(stepper, error) || !find_or_open_session(stepper, session, &index, error) ||
        !check_free(stepper, index, error))
        return FALSE;

    Step *step = step_new(index, sql, 0);

    g_ptr_array_add(stepper->typed, step);
    send_typed(stepper, step);
    return TRUE;
}

/* After a race or a timeout a move may no longer be possible, and the replay stops there. */
void
stepper_back(Stepper *stepper, guint count)
{
    g_autoptr(GPtrArray) moves = stepper->moves;

    trace_free(end(stepper));
    stepper->moves = g_ptr_array_new();
    begin(stepper);
    for (guint i = 0; i < moves->len - MIN(count, moves->len); i++)
    {
        Step *typed = moves->pdata[i];

        if (typed == NULL
                ? !forward(stepper, NULL)
                : !check_alive(stepper, NULL) || !check_free(stepper, typed->session, NULL))
            return;
        if (typed != NULL)
            send_typed(stepper, typed);
    }
}

static gboolean
ran_as_written(Stepper *stepper)
{
    for (guint i = 0; i < stepper->moves->len; i++)
        if (stepper->moves->pdata[i] != NULL)
            return FALSE;
    return stepper_next(stepper) == NULL;
}

gboolean
stepper_close(Stepper *stepper, TraceHandler handler, gpointer data, GError **error)
{
    gboolean judged = handler != NULL && ran_as_written(stepper);
    Trace *trace = end(stepper);

    if (judged)
    {
        serial_judge(stepper->scratch, trace, &stepper->options);
        verdict_check_expectations(trace);
    }
    scratch_close(stepper->scratch);

    gboolean ok = !judged || handler(trace, data, error);

    trace_free(trace);
    g_ptr_array_unref(stepper->moves);
    g_ptr_array_unref(stepper->typed);
    g_hash_table_unref(stepper->revealed);
    g_free(stepper);
    return ok;
}

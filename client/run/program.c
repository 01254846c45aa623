#include "run/program.h"

#include <string.h>

#include "scenario/ties.h"

typedef struct Program
{
    GPtrArray *written; /* TraceStep: the session's steps, as the trace first has them */
    guint position;     /* in those, of the step in hand */
    guint reached;      /* the furthest position so far */
    TraceStep *step;    /* to be sent, or sent and not ended; NULL if it is held or done */
    GPtrArray *variables;
    int retries; /* allowed for each transaction */
    gboolean in_transaction;
    gboolean *ties; /* for each written step; see ties.h */
    int unit;       /* as in a TraceStep; 0 between two */

    /* The transaction in hand. */
    guint start;
    GPtrArray *start_variables;
    int attempt;
    gboolean repeatable; /* false if it began in the middle of a step */
} Program;

/* Where a session first meets a barrier. */
typedef struct Arrival
{
    const Program *program;
    guint position;
} Arrival;

struct Programs
{
    Trace *trace;
    Evaluator *evaluator;
    guint count;
    Program each[SCENARIO_MAX_SESSIONS];
    GHashTable *barriers; /* from a name to a GArray of Arrival */
    GPtrArray *committed; /* a session's name for each transaction */
    guint events_read;
};

static GPtrArray *
copy_values(const GPtrArray *values)
{
    GPtrArray *copy = values_new();

    values_merge(copy, values);
    return copy;
}

/* Most steps leave most variables as they were. */
static void
set_text(Program *program, const char *name, const char *text, ValueType type)
{
    const Value *old = values_find(program->variables, name);

    if (old == NULL || old->type != type || g_strcmp0(old->text, text) != 0)
        values_set(program->variables, name, text, type);
}

static void
set_number(Program *program, const char *name, guint64 number, ValueType type)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    g_snprintf(text, sizeof(text), "%" G_GUINT64_FORMAT, number);
    set_text(program, name, text, type);
}

/* Notes the point to which a retry goes back. */
static void
mark_start(Program *program)
{
    program->start = program->position;
    program->attempt = 1;
    program->repeatable = TRUE;
    set_number(program, VARIABLE_ATTEMPT, 1, TYPE_INTEGER);
    g_clear_pointer(&program->start_variables, g_ptr_array_unref);
    if (program->retries > 0)
        program->start_variables = copy_values(program->variables);
}

static gboolean
is_open(const Programs *programs, const char *barrier)
{
    const GArray *arrivals = g_hash_table_lookup(programs->barriers, barrier);

    for (guint i = 0; i < arrivals->len; i++)
    {
        const Arrival *arrival = &g_array_index(arrivals, Arrival, i);

        if (arrival->program->reached < arrival->position)
            return FALSE;
    }
    return TRUE;
}

/* A step that has been sent before is sent again as a new one. */
static void
take_up(Programs *programs, Program *program, TraceStep *written)
{
    TraceStep *step = written->sent ? trace_add_step(programs->trace, written->step) : written;

    step->repeats = written->sent ? written->number : 0;
    if (written->sent)
        g_clear_pointer(&step->pauses, g_free);
    step->attempt = program->attempt;
    step->skipped = FALSE;
    step->unit = program->unit = program->unit != 0 ? program->unit : step->number;
    step->tied = programs->trace->unit == UNIT_UNSET &&
                 (program->ties[program->position] || program->ties[program->position + 1]);
    trace_bind_step(step, program->variables);
    program->step = step;
}

static gboolean
continues_unit(const Program *program, Unit unit)
{
    return program->in_transaction || unit == UNIT_SESSION ||
           (unit == UNIT_UNSET && program->ties[program->position]);
}

/* Goes past skipped steps to the next one to send, a closed barrier or the end. */
static void
advance(Programs *programs, Program *program)
{
    while (program->step == NULL && programs->trace->error == NULL)
    {
        program->reached = MAX(program->reached, program->position);
        if (program->position == program->written->len)
            return;

        TraceStep *next = program->written->pdata[program->position];
        const Step *step = next->step;

        next->held = step->barrier != NULL && !is_open(programs, step->barrier);
        if (next->held)
            return;
        if (!continues_unit(program, programs->trace->unit))
            program->unit = 0;
        if (step->when.text == NULL ||
            evaluator_test(programs->evaluator, programs->trace, next, program->variables))
            take_up(programs, program, next);
        else
        {
            next->skipped = !next->sent;
            program->position++;
        }
    }
}

/* One session's coming to a barrier can free others, and they yet others. */
static void
advance_all(Programs *programs)
{
    for (gboolean moved = TRUE; moved;)
    {
        moved = FALSE;
        for (guint i = 0; i < programs->count; i++)
        {
            guint reached = programs->each[i].reached;

            advance(programs, &programs->each[i]);
            moved |= programs->each[i].reached != reached;
        }
    }
}

static void
assign(Programs *programs, Program *program, const TraceStep *step)
{
    const Result *result = reply_result(step->reply);
    const char *sqlstate = step->reply->sqlstate;
    GStrv names = step->step->into;

    set_number(program, VARIABLE_ROW_COUNT, result != NULL ? result_count(result) : 0, TYPE_BIGINT);
    set_text(program, VARIABLE_SQLSTATE, sqlstate ? sqlstate : SQLSTATE_SUCCESS, TYPE_TEXT);
    for (guint i = 0; names != NULL && names[i] != NULL; i++)
    {
        if (result == NULL)
            values_set(program->variables, names[i], NULL, TYPE_UNKNOWN);
        else if (i < result->types->len)
        {
            values_set(program->variables, names[i],
                       result->rows->len > 0 ? result_value(result, 0, i) : NULL,
                       g_array_index(result->types, guint, i));
            evaluator_restyle(programs->evaluator, programs->trace, step,
                              program->variables->pdata[program->variables->len - 1]);
        }
        else
            trace_fail(programs->trace, step->step->sql.line,
                       g_error_new(ISOLATE_ERROR, STATUS_BAD_INPUT,
                                   "step %d returns no column to put into :%s", step->number,
                                   names[i]));
    }
}

static gboolean
has_tag(const Result *result, const char *const *tags)
{
    return g_strv_contains(tags, result->tag);
}

/* How many transactions the step committed, by COMMIT or by running outside BEGIN. */
static guint
count_commits(const TraceStep *step, gboolean in_transaction)
{
    static const char *const commits[] = {"COMMIT", "COMMIT PREPARED", NULL};
    static const char *const ends[] = {"ROLLBACK", "PREPARE TRANSACTION", "ROLLBACK PREPARED",
                                       NULL};
    static const char *const idle[] = {"SET", "RESET", "SHOW", "", NULL};
    const GPtrArray *results = step->reply->results;
    gboolean worked = FALSE;
    guint count = 0;

    for (guint i = 0; i < results->len; i++)
    {
        const Result *result = results->pdata[i];

        if (has_tag(result, commits) || has_tag(result, ends))
        {
            count += has_tag(result, commits);
            worked = in_transaction = FALSE;
        }
        else
            worked |= !has_tag(result, idle);
    }
    return count +
           (worked && !in_transaction && step->ends_transaction && step->reply->sqlstate == NULL);
}

static gboolean
should_retry(Programs *programs, const Program *program, const TraceStep *step)
{
    if (!(step->reply->error_kind & ERROR_TRANSIENT) || program->attempt > program->retries)
        return FALSE;
    if (!program->repeatable)
        trace_add_problem(programs->trace, STATUS_PASSED, step->step->sql.line,
                          "step %d was not retried, as its transaction began in a step that "
                          "committed another",
                          step->number);
    return program->repeatable;
}

static void
go_back(Programs *programs, Program *program, TraceStep *failed)
{
    failed->retried = TRUE;
    program->position = program->start;
    g_ptr_array_unref(program->variables);
    program->variables = copy_values(program->start_variables);
    set_number(program, VARIABLE_ATTEMPT, ++program->attempt, TYPE_INTEGER);
    if (program->in_transaction)
        program->step = trace_add_rollback(programs->trace, failed);
}

static void
take_reply(Programs *programs, Program *program, TraceStep *step)
{
    guint commits = count_commits(step, program->in_transaction);

    for (guint i = 0; i < commits; i++)
        g_ptr_array_add(programs->committed, (char *) trace_session(programs->trace, step));
    program->step = NULL;
    program->in_transaction = !step->ends_transaction;
    if (step->undoes != 0)
        return;
    program->repeatable &= commits == 0;
    assign(programs, program, step);
    if (should_retry(programs, program, step))
    {
        go_back(programs, program, step);
        return;
    }
    program->position++;
    if (step->ends_transaction)
        mark_start(program);
}

/* A variable of that name that the scenario has set to something else is the scenario's. */
static void
append_element(GPtrArray *variables, const char *name, const char *element)
{
    const Value *array = values_find(variables, name);

    if (array == NULL || array->type != TYPE_TEXT_ARRAY || array->text == NULL)
        return;

    g_autoptr(GString) text = g_string_new_len(array->text, (gssize) strlen(array->text) - 1);

    g_string_append(text, text->len > 1 ? ",\"" : "\"");
    for (; *element != '\0'; g_string_append_c(text, *element++))
        if (*element == '"' || *element == '\\')
            g_string_append_c(text, '\\');
    values_set(variables, name, g_string_append(text, "\"}")->str, TYPE_TEXT_ARRAY);
}

/* A retry does not take a notification back. */
static void
take_deliveries(Programs *programs, const GArray *deliveries)
{
    for (guint i = 0; deliveries != NULL && i < deliveries->len; i++)
    {
        const Delivery *delivery = &g_array_index(deliveries, Delivery, i);
        Program *program = &programs->each[delivery->listener];

        append_element(program->variables, VARIABLE_NOTIFICATIONS, delivery->payload);
        append_element(program->variables, VARIABLE_CHANNELS, delivery->channel);
        append_element(program->start_variables, VARIABLE_NOTIFICATIONS, delivery->payload);
        append_element(program->start_variables, VARIABLE_CHANNELS, delivery->channel);
    }
}

static void
check_invariants(Programs *programs, int step)
{
    const Scenario *scenario = programs->trace->scenario;
    GPtrArray *each[SCENARIO_MAX_SESSIONS] = {0};

    if (scenario->invariants->len == 0)
        return;
    for (guint i = 0; i < programs->count; i++)
        each[i] = programs->each[i].variables;

    g_autoptr(GPtrArray) variables = bind_invariant_variables(scenario, each, programs->committed);

    evaluator_check_invariants(programs->evaluator, programs->trace, variables, step);
}

static void
add_arrival(Programs *programs, const char *barrier, const Program *program)
{
    Arrival arrival = {program, program->written->len};
    GArray *arrivals = g_hash_table_lookup(programs->barriers, barrier);

    if (arrivals == NULL)
    {
        arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival));
        g_hash_table_insert(programs->barriers, (char *) barrier, arrivals);
    }
    g_array_append_val(arrivals, arrival);
}

void
programs_add_sessions(Programs *programs)
{
    const Scenario *scenario = programs->trace->scenario;

    for (; programs->count < scenario->sessions->len; programs->count++)
    {
        Program *program = &programs->each[programs->count];

        program->written = g_ptr_array_new();
        program->ties = ties_find(scenario, programs->count);
        program->variables = bind_first_variables(scenario, programs->count);
        program->retries = scenario_session_retries(scenario, programs->count);
        mark_start(program);
    }
}

Programs *
programs_new(Trace *trace, Evaluator *evaluator)
{
    const Scenario *scenario = trace->scenario;
    Programs *programs = g_new0(Programs, 1);

    programs->trace = trace;
    programs->evaluator = evaluator;
    programs->barriers =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify) g_array_unref);
    programs->committed = g_ptr_array_new();
    programs_add_sessions(programs);
    for (guint i = 0; i < scenario->steps->len; i++)
    {
        const Step *step = scenario->steps->pdata[i];
        Program *program = &programs->each[step->session];

        g_assert(program->written != NULL);
        if (step->barrier != NULL)
            add_arrival(programs, step->barrier, program);
        g_ptr_array_add(program->written, trace_add_step(trace, step));
    }
    check_invariants(programs, 0);
    advance_all(programs);
    return programs;
}

void
programs_free(Programs *programs)
{
    for (guint i = 0; i < programs->count; i++)
    {
        g_ptr_array_unref(programs->each[i].written);
        g_free(programs->each[i].ties);
        g_ptr_array_unref(programs->each[i].variables);
        g_clear_pointer(&programs->each[i].start_variables, g_ptr_array_unref);
    }
    g_hash_table_unref(programs->barriers);
    g_ptr_array_unref(programs->committed);
    g_free(programs);
}

ProgramState
programs_state(const Programs *programs, guint session)
{
    const Program *program = &programs->each[session];

    if (programs->trace->error != NULL)
        return PROGRAM_DONE;
    if (program->step != NULL)
        return program->step->sent ? PROGRAM_WAITING : PROGRAM_READY;
    return program->position < program->written->len ? PROGRAM_HELD : PROGRAM_DONE;
}

TraceStep *
programs_next(const Programs *programs, guint session)
{
    return programs_state(programs, session) == PROGRAM_READY ? programs->each[session].step : NULL;
}

int
programs_place(const Programs *programs, guint session)
{
    const Program *program = &programs->each[session];

    if (program->position == program->written->len)
        return G_MAXINT;
    return ((const TraceStep *) program->written->pdata[program->position])->number;
}

void
programs_update(Programs *programs)
{
    const GArray *events = programs->trace->events;
    int mover = 0;

    for (; programs->events_read < events->len; programs->events_read++)
    {
        const Event *event = &g_array_index(events, Event, programs->events_read);
        guint session = event->step->step->session;

        mover = mover != 0 ? mover : event->step->number;
        if (event->kind == EVENT_ENDED)
            take_deliveries(programs, event->step->deliveries);
        if (event->kind == EVENT_ENDED && event->step == programs->each[session].step)
            take_reply(programs, &programs->each[session], event->step);
    }
    if (mover == 0)
        return;
    check_invariants(programs, mover);
    advance_all(programs);
}

void
programs_finish(Programs *programs)
{
    check_invariants(programs, AT_THE_END);
}

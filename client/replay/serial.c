#include "replay/serial.h"

#include "replay/replay.h"
#include "replay/stale.h"
#include "run/schedule.h"
#include "run/verdict.h"

static int
compare_serial_positions(gconstpointer a, gconstpointer b)
{
    return (*(Transaction *const *) a)->serial_position -
           (*(Transaction *const *) b)->serial_position;
}

static void
take_order_from_graph(Trace *trace)
{
    const GPtrArray *transactions = trace->recording->transactions;
    g_autoptr(GPtrArray) committed = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < transactions->len; i++)
        if (((Transaction *) transactions->pdata[i])->serial_position != NONE)
            g_ptr_array_add(committed, transactions->pdata[i]);
    g_ptr_array_sort(committed, compare_serial_positions);
    for (guint i = 0; i < committed->len; i++)
    {
        const Transaction *transaction = committed->pdata[i];
        char *name = trace->unit == UNIT_SESSION ? transaction->session : transaction->name;

        if (g_hash_table_add(listed, name))
            g_ptr_array_add(trace->serial_order, name);
    }
}

/* A new array of the edges of its cycle, in order. */
static GPtrArray *
edges_of(const Recording *recording, const Finding *finding)
{
    GPtrArray *edges = g_ptr_array_new();

    for (guint i = 0; i < finding->edges->len; i++)
        for (guint j = 0; j < recording->edges->len; j++)
            if (((Edge *) recording->edges->pdata[j])->id ==
                GPOINTER_TO_INT(finding->edges->pdata[i]))
                g_ptr_array_add(edges, recording->edges->pdata[j]);
    return edges;
}

/* A new set of the steps that wrote from a guarded read.  A cycle lists one of parallel edges. */
static GHashTable *
stale_writes(const Trace *trace, const Finding *note)
{
    const GPtrArray *all = trace->recording->edges;
    g_autoptr(GPtrArray) cycle = edges_of(trace->recording, note);
    GHashTable *writes = g_hash_table_new(NULL, NULL);

    for (guint i = 0; !note->by_session && i < cycle->len; i++)
        for (guint j = 0; ((const Edge *) cycle->pdata[i])->guarded && j < all->len; j++)
        {
            const Edge *edge = all->pdata[j];

            if (edge->guarded && g_str_equal(edge->from, ((const Edge *) cycle->pdata[i])->from))
                stale_find_writes(trace, edge->from_step, writes);
        }
    return writes;
}

gboolean
serial_wants_replay(const Trace *trace)
{
    gboolean wanted = trace->recording->anomalies->len > 0;

    for (guint i = 0; !wanted && i < trace->recording->notes->len; i++)
    {
        g_autoptr(GHashTable) writes = stale_writes(trace, trace->recording->notes->pdata[i]);

        wanted = g_hash_table_size(writes) > 0;
    }
    return wanted;
}

static void
warn_of_doubt(Trace *trace)
{
    trace_add_problem(trace, STATUS_PASSED, 0,
                      "not every serial order could be replayed, so an anomaly stands though "
                      "it may be harmless");
}

/* Returns whether a serial order gives all the same. */
static gboolean
excuse_anomalies(Trace *trace, const Question *question)
{
    Recording *recording = trace->recording;
    Answer answer = replay_answer(question);

    for (guint i = 0; answer == ANSWER_FOUND && i < recording->anomalies->len; i++)
    {
        g_autoptr(GPtrArray) cycle = edges_of(recording, recording->anomalies->pdata[i]);

        if (!units_close_cycle(question->units, cycle))
            answer = ANSWER_UNKNOWN;
    }
    trace->confirmed = answer == ANSWER_NONE;
    trace->replayed = answer == ANSWER_FOUND;
    if (answer == ANSWER_UNKNOWN)
        warn_of_doubt(trace);
    for (guint i = 0; trace->replayed && i < question->units->len; i++)
        g_ptr_array_extend(trace->serial_order, ((ReplayUnit *) question->units->pdata[i])->names,
                           NULL, NULL);
    while (trace->replayed && recording->anomalies->len > 0)
    {
        Finding *finding = g_ptr_array_steal_index(recording->anomalies, 0);

        finding->harmless = TRUE;
        g_ptr_array_add(recording->notes, finding);
    }
    return trace->replayed;
}

static int
earliest(GHashTable *steps)
{
    g_autoptr(GList) list = g_hash_table_get_keys(steps);
    int number = G_MAXINT;

    for (const GList *each = list; each != NULL; each = each->next)
        number = MIN(number, ((const TraceStep *) each->data)->number);
    return number;
}

/*
 * A guarded read differs from any serial order's, so that alone shows no harm.  Nor does a
 * write that rests on it, if some order makes that write too, and leaves the same tables.
 */
static void
accuse_notes(Trace *trace, Question question)
{
    GPtrArray *notes = trace->recording->notes;

    for (guint i = 0; i < notes->len;)
    {
        g_autoptr(GHashTable) writes = stale_writes(trace, notes->pdata[i]);

        question.writes = writes;

        Answer answer = g_hash_table_size(writes) == 0 ? ANSWER_FOUND : replay_answer(&question);

        if (answer == ANSWER_UNKNOWN)
            warn_of_doubt(trace);
        if (answer == ANSWER_FOUND)
        {
            i++;
            continue;
        }
        ((Finding *) notes->pdata[i])->stale_write = earliest(writes);
        g_ptr_array_add(trace->recording->anomalies, g_ptr_array_steal_index(notes, i));
    }
}

static void
settle(Scratch *scratch, Trace *trace, const RunOptions *options)
{
    g_autoptr(Replays) own = options->replays == NULL ? replays_new() : NULL;
    RunOptions with_replays = *options;
    g_autoptr(GPtrArray) units = units_of_history(trace);

    /* A permutation of a spec ran in another database. */
    g_autoptr(GHashTable) sequences =
        trace->permutation == 0 ? scratch->engine->replay->read_sequences(scratch) : NULL;
    Question question = {scratch, trace, &with_replays, units, .sequences = sequences};

    with_replays.replays = own != NULL ? own : options->replays;
    if (trace->recording->anomalies->len == 0 || !excuse_anomalies(trace, &question))
        accuse_notes(trace, question);
}

void
serial_judge(Scratch *scratch, Trace *trace, const RunOptions *options)
{
    verdict_check_run(trace);
    if (trace->error != NULL)
        return;
    if (serial_wants_replay(trace))
        settle(scratch, trace, options);
    else if (recording_is_complete(trace->recording))
        take_order_from_graph(trace);
}

Trace *
serial_run(Scratch *scratch, const Scenario *scenario, const RunOptions *options)
{
    Trace *trace = schedule_run(scratch, scenario, options);

    serial_judge(scratch, trace, options);
    return trace;
}

gboolean
serial_raises(Scratch *scratch, const Trace *trace, const TraceStep *step,
              const RunOptions *options)
{
    g_autoptr(GPtrArray) units = units_of_program(trace);

    return replay_answer(&(Question){scratch, trace, options, units, .error = step}) ==
           ANSWER_FOUND;
}

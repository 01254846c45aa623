/*
 * A replay runs parts of the schedule one after another, each alone.  A part is
 * the steps of a committed transaction, or with UNIT_SESSION those of all the
 * committed transactions of a session.  A session's parts keep their order.
 *
 * The search is depth first.  A replay stops at the first part that gives other
 * results, which rules out every order that starts the same way.
 */
#include "replay/serial.h"

#include "replay/stamps.h"
#include "run/schedule.h"
#include "run/verdict.h"

/* Enough for every order of five parts. */
#define MAX_REPLAYS 120
#define FIRST_USER_OID 16384

typedef struct Part
{
    guint session;
    guint ordinal;    /* among its session's parts */
    GPtrArray *steps; /* TraceStep */
    GPtrArray *names; /* of its transactions, or of its session */
    int commit_position;
    GPtrArray *followers; /* Part: those that the graph is sure come after it */
    guint leaders;        /* how many that it follows are not yet ranked */
} Part;

typedef struct Search
{
    Scratch *scratch;
    RunOptions options;
    const Trace *original;
    StampSources sources;
    GPtrArray *parts; /* the most promising first */
    GPtrArray *order; /* the parts placed so far */
    guint placed_in_session[SCENARIO_MAX_SESSIONS];
    int replays;
    guint matched; /* parts that gave the same results in the last replay */
} Search;

static void
part_free(gpointer data)
{
    Part *part = data;

    g_ptr_array_unref(part->steps);
    g_ptr_array_unref(part->names);
    g_ptr_array_unref(part->followers);
    g_free(part);
}

static Part *
part_new(guint session, guint ordinal)
{
    Part *part = g_new0(Part, 1);

    part->session = session;
    part->ordinal = ordinal;
    part->steps = g_ptr_array_new();
    part->names = g_ptr_array_new();
    part->followers = g_ptr_array_new();
    return part;
}

/* The name under which a transaction appears in a serial order. */
static char *
unit_of(const Trace *trace, const Transaction *transaction)
{
    return trace->unit == UNIT_SESSION ? transaction->session : transaction->name;
}

static gboolean
failed_with(const TraceStep *step, const char *sqlstate)
{
    return g_strcmp0(step->reply->sqlstate, sqlstate) == 0;
}

/* No serial order reproduces a caught serialization failure or deadlock, or what it spoiled. */
static void
add_steps(Part *part, const GPtrArray *steps)
{
    gboolean caught = FALSE;

    for (guint i = 0; i < steps->len; i++)
    {
        TraceStep *step = steps->pdata[i];

        caught = sqlstate_is_transient(step->reply->sqlstate) ||
                 (caught && failed_with(step, SQLSTATE_IN_FAILED_TRANSACTION));
        if (!caught)
            g_ptr_array_add(part->steps, step);
    }
}

/* Maps each step's number to an array of the committed transactions that began in it. */
static GHashTable *
index_commits(const Trace *trace)
{
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);

    for (guint i = 0; i < trace->recording->transactions->len; i++)
    {
        Transaction *transaction = trace->recording->transactions->pdata[i];
        gpointer step = GINT_TO_POINTER(transaction->first_step);

        if (!transaction_committed(transaction))
            continue;
        if (!g_hash_table_contains(index, step))
            g_hash_table_insert(index, step, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(index, step), transaction);
    }
    return index;
}

/* Cuts a session's steps wherever it was outside a transaction, and keeps what committed. */
static void
add_parts(GPtrArray *parts, const Trace *trace, guint session, GHashTable *commits,
          GHashTable *part_of)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    g_autoptr(GPtrArray) committed = g_ptr_array_new();
    Part *part = NULL;

    /* A retry's steps are numbered last, so only the events give their order. */
    for (guint i = 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);
        TraceStep *step = event->step;
        GPtrArray *begun = g_hash_table_lookup(commits, GINT_TO_POINTER(step->number));

        if (step->step->session != session || event->kind != EVENT_ENDED)
            continue;
        g_ptr_array_add(steps, step);
        if (begun != NULL)
            g_ptr_array_extend(committed, begun, NULL, NULL);
        if (!step->ends_transaction)
            continue;
        if (committed->len > 0)
        {
            if (part == NULL || step->unit != ((TraceStep *) part->steps->pdata[0])->unit)
            {
                part = part_new(session, part != NULL ? part->ordinal + 1 : 0);
                g_ptr_array_add(parts, part);
            }
            add_steps(part, steps);
        }
        for (guint j = 0; part != NULL && j < committed->len; j++)
        {
            const Transaction *transaction = committed->pdata[j];
            char *name = unit_of(trace, transaction);

            if (g_hash_table_insert(part_of, name, part))
                g_ptr_array_add(part->names, name);
            part->commit_position = transaction->commit_position;
        }
        g_ptr_array_set_size(steps, 0);
        g_ptr_array_set_size(committed, 0);
    }
}

static int
compare_commits(gconstpointer a, gconstpointer b)
{
    return (*(Part *const *) a)->commit_position - (*(Part *const *) b)->commit_position;
}

/* Sorts the parts by commit, but after those that certain edges put first, where it can. */
static void
rank(GPtrArray *parts, const GPtrArray *edges, GHashTable *part_of)
{
    for (guint i = 0; i < edges->len; i++)
    {
        const Edge *edge = edges->pdata[i];
        Part *from = g_hash_table_lookup(part_of, edge->from);
        Part *to = g_hash_table_lookup(part_of, edge->to);

        if (from != NULL && to != NULL && from != to && edge->certain && !edge->provisional)
        {
            g_ptr_array_add(from->followers, to);
            to->leaders++;
        }
    }
    g_ptr_array_sort(parts, compare_commits);
    for (guint ranked = 0; ranked < parts->len; ranked++)
    {
        guint next = ranked;

        while (next < parts->len && ((Part *) parts->pdata[next])->leaders > 0)
            next++;

        Part *part = g_ptr_array_steal_index(parts, next < parts->len ? next : ranked);

        g_ptr_array_insert(parts, (int) ranked, part);
        for (guint i = 0; i < part->followers->len; i++)
            ((Part *) part->followers->pdata[i])->leaders--;
    }
}

/* Returns no parts unless they cover every committed transaction. */
static GPtrArray *
find_parts(const Trace *trace)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func(part_free);
    g_autoptr(GHashTable) commits = index_commits(trace);
    g_autoptr(GHashTable) part_of = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint session = 0; session < trace->scenario->sessions->len; session++)
        add_parts(parts, trace, session, commits, part_of);
    rank(parts, trace->recording->edges, part_of);
    for (guint i = 0; i < trace->recording->transactions->len; i++)
    {
        const Transaction *transaction = trace->recording->transactions->pdata[i];
        const char *name = unit_of(trace, transaction);

        if (transaction_committed(transaction) && !g_hash_table_contains(part_of, name))
            g_ptr_array_set_size(parts, 0);
    }
    return parts;
}

/* So long as the results are the same, so are the variables.  The scenario's own types are not. */
static void
bind_as(TraceStep *step, const TraceStep *original, const Stamps *stamps)
{
    if (original->bound == NULL)
        return;

    g_autoptr(GPtrArray) variables = values_new();

    for (guint i = 0; i < original->bound->used->len; i++)
    {
        const Value *value = original->bound->used->pdata[i];

        values_add(variables, value->name, stamps_translate(stamps, value->text), value->type);
    }
    trace_bind_step(step, variables);
    for (guint i = 0; i < step->bound->parameters->len; i++)
    {
        Value *value = step->bound->parameters->pdata[i];

        value->type = value->type < FIRST_USER_OID ? value->type : TYPE_UNKNOWN;
    }
}

static gboolean
replay_part(Run *run, const Part *part, Stamps *stamps)
{
    for (guint i = 0; i < part->steps->len; i++)
    {
        const TraceStep *original = part->steps->pdata[i];
        TraceStep *step = trace_add_step(run_trace(run), original->step);

        bind_as(step, original, stamps);
        if (!run_step(run, step) || step->reply == NULL ||
            !stamps_match_replies(stamps, original->reply, step->reply))
            return FALSE;
    }
    return TRUE;
}

static gboolean
same_tables(const Trace *a, const Trace *b, Stamps *stamps)
{
    for (guint i = 0; i < MIN(a->tables->len, b->tables->len); i++)
    {
        const Table *left = a->tables->pdata[i];
        const Table *right = b->tables->pdata[i];

        if (!g_str_equal(left->name, right->name) ||
            !stamps_match_results(stamps, left->contents, right->contents))
            return FALSE;
    }
    return a->tables->len == b->tables->len;
}

static gboolean
replay(Search *search)
{
    Run *run = run_begin(search->scratch, search->original->scenario, &search->options);
    g_autoptr(Stamps) stamps = stamps_new(search->original, search->sources);

    search->matched = 0;
    while (search->matched < search->order->len &&
           replay_part(run, search->order->pdata[search->matched], stamps))
        search->matched++;

    g_autoptr(Trace) trace = run_end(run);

    /* After a timeout or a lost server, more replays would only take long to fail. */
    search->replays = trace->error != NULL ? MAX_REPLAYS : search->replays + 1;
    return trace->error == NULL && search->matched == search->order->len &&
           same_tables(search->original, trace, stamps) && stamps_agree(stamps);
}

/* Tries the orders that start with the parts placed so far.  Leaves a matching one in place. */
static gboolean
extend(Search *search)
{
    guint depth = search->order->len;

    if (depth == search->parts->len)
        return replay(search);
    for (guint i = 0; i < search->parts->len; i++)
    {
        Part *part = search->parts->pdata[i];

        if (part->ordinal != search->placed_in_session[part->session])
            continue;
        search->placed_in_session[part->session]++;
        g_ptr_array_add(search->order, part);
        if (extend(search))
            return TRUE;
        g_ptr_array_set_size(search->order, (int) depth);
        search->placed_in_session[part->session]--;
        if (search->matched < depth || search->replays >= MAX_REPLAYS)
            break;
    }
    return FALSE;
}

static gboolean
is_uncertain(gconstpointer finding, gconstpointer unused G_GNUC_UNUSED)
{
    return !((const Finding *) finding)->certain;
}

static void
settle_by_replay(Scratch *scratch, Trace *trace, const RunOptions *options)
{
    g_autoptr(GPtrArray) parts = find_parts(trace);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    Search search = {scratch, *options, trace, stamp_sources(trace), parts, order, .replays = 0};
    GPtrArray *anomalies = trace->recording->anomalies;
    guint index;

    search.options.wanted = WANT_RESULTS;
    if (parts->len == 0 || !extend(&search))
    {
        trace->confirmed = parts->len > 0 && search.replays < MAX_REPLAYS;
        if (!trace->confirmed)
            trace_add_problem(trace, STATUS_PASSED, 0,
                              "not every serial order could be replayed, so an uncertain anomaly "
                              "stands unsettled");
        return;
    }
    for (guint i = 0; i < order->len; i++)
        g_ptr_array_extend(trace->serial_order, ((Part *) order->pdata[i])->names, NULL, NULL);
    trace->replayed = TRUE;
    while (g_ptr_array_find_with_equal_func(anomalies, NULL, is_uncertain, &index))
        g_ptr_array_add(trace->recording->notes, g_ptr_array_steal_index(anomalies, index));
}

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
        char *name = unit_of(trace, transaction);

        if (g_hash_table_add(listed, name))
            g_ptr_array_add(trace->serial_order, name);
    }
}

gboolean
serial_wants_replay(const Trace *trace)
{
    return g_ptr_array_find_with_equal_func(trace->recording->anomalies, NULL, is_uncertain, NULL);
}

void
serial_judge(Scratch *scratch, Trace *trace, const RunOptions *options)
{
    const Recording *recording = trace->recording;

    verdict_check_run(trace);
    if (trace->error != NULL)
        return;
    if (serial_wants_replay(trace))
        settle_by_replay(scratch, trace, options);
    else if (recording_is_complete(recording))
        take_order_from_graph(trace);
}

Trace *
serial_run(Scratch *scratch, const Scenario *scenario, const RunOptions *options)
{
    Trace *trace = schedule_run(scratch, scenario, options);

    serial_judge(scratch, trace, options);
    return trace;
}

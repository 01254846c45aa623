/*
 * A replay is an ordinary run of a scenario whose steps stand unit after unit, so its
 * variables, conditions and retries are worked out afresh.  A session's units keep their
 * order.  No serial order brings about a serialization failure or a deadlock, so a step
 * that met one is made to fail in the same way, and the program goes on from there.
 *
 * The search is depth first.  A unit that gives other results rules out every order that
 * starts the same way.  One that gives the same, and that the graph keeps apart from the
 * other sessions, would do no better later.  An order that differs only in what may be new
 * values is run a second time, to learn which of them are; see outcome.c.
 *
 * No renaming can match a random token, an epoch or a hash of the clock.  There the graph
 * helps.  An order that keeps to an edge gives its reader what the trace gave it.  So if the
 * order goes against the edges of mere queries only, and those return the same anyway, then
 * every step starts from what it started from in the trace.  What does not even repeat from
 * one replay to the next then differs by chance, and not by the race.
 */
#include "replay/replay.h"

#include "replay/outcome.h"
#include "replay/trace_values.h"
#include "run/schedule.h"
#include "scenario/copy.h"

/* Enough for every order of five units; and fewer, for a long scenario. */
#define MAX_ORDERS 120
#define MAX_STEPS 20000
#define MAX_KEPT 500

/* A set of these says how a replay differs from the first of its order. */
typedef enum Variant
{
    VARIANT_REPEAT = 1 << 0,
    VARIANT_MOVED = 1 << 1, /* the sequences are moved far on */
    VARIANT_LATER = 1 << 2  /* by a second at least */
} Variant;

typedef struct Replay
{
    Scenario *scenario;
    Trace *trace;
    GPtrArray *attempts; /* see units_last_attempts() */
    guint serial;       /* the steps that ran alone, before one waited or met an open transaction */
    GHashTable *before; /* the sequences, after the set-up */
    GHashTable *after;
    gint64 ended;
} Replay;

struct Replays
{
    GHashTable *kept; /* Replay, by a digest of its steps and variant */
};

typedef struct Search
{
    Replays *replays;
    const Question *question;
    gint64 asked;
    GPtrArray *order; /* the units placed so far */
    guint matched;    /* those that may have given the same results, in the last order tried */
    int orders_left;
} Search;

static void
replay_free(gpointer data)
{
    Replay *replay = data;

    g_clear_pointer(&replay->before, g_hash_table_unref);
    g_clear_pointer(&replay->after, g_hash_table_unref);
    g_ptr_array_unref(replay->attempts);
    trace_free(replay->trace);
    scenario_free(replay->scenario);
    g_free(replay);
}

Replays *
replays_new(void)
{
    return g_memdup2(&(Replays){g_hash_table_new_full(NULL, NULL, NULL, replay_free)},
                     sizeof(Replays));
}

void
replays_free(Replays *replays)
{
    g_hash_table_unref(replays->kept);
    g_free(replays);
}

static void
add_step(Scenario *scenario, const UnitStep *from, const Question *question)
{
    Step *step = scenario_copy_step(scenario, from->step);

    g_clear_pointer(&step->barrier, g_free);
    if (question->error != NULL || from->last == NULL ||
        !(from->last->reply->error_kind & ERROR_TRANSIENT))
        return;

    const char *before = from->begins ? (from->last->ends_transaction ? "" : "BEGIN;")
                                      : (from->last->ends_transaction ? "ROLLBACK;" : "");

    g_free(step->sql.text);
    step->sql.text =
        question->scratch->engine->replay->failing_sql(before, from->last->reply->sqlstate);
    g_clear_pointer(&step->arguments, g_ptr_array_unref);
}

static Scenario *
write_order(const Search *search)
{
    const Scenario *original = search->question->trace->scenario;
    Scenario *scenario = scenario_copy_frame(original, original->source);

    g_ptr_array_set_size(scenario->invariants, 0);
    for (guint i = 0; i < search->order->len; i++)
    {
        const ReplayUnit *unit = search->order->pdata[i];

        for (guint j = 0; j < unit->steps->len; j++)
            add_step(scenario, unit_step(unit, j), search->question);
    }
    return scenario;
}

static guint64
digest_steps(const Scenario *scenario, guint64 digest)
{
    for (guint i = 0; i < scenario->steps->len; i++)
    {
        const Step *step = scenario->steps->pdata[i];

        digest = digest_text(digest_mix(digest, step->session), step->sql.text);
        digest = digest_text(digest, step->when.text);
        for (char **name = step->into; name != NULL && *name != NULL; name++)
            digest = digest_text(digest, *name);
        for (guint j = 0; step->arguments != NULL && j < step->arguments->len; j++)
            digest = digest_text(digest, ((const Value *) step->arguments->pdata[j])->text);
    }
    return digest;
}

static gboolean
has_tag(const TraceStep *step, const char *ending)
{
    const Result *result = reply_result(step->reply);

    return result != NULL && g_str_has_suffix(result->tag, ending);
}

/* Returns how many of the written steps ran alone.  A prepared transaction has yet to end. */
static guint
run_alone(Run *run)
{
    const TraceStep *previous = NULL;

    for (TraceStep *step; (step = schedule_next(run)) != NULL; previous = step)
    {
        guint done = programs_place(run_programs(run), step->step->session) - 1;

        if ((previous != NULL && !previous->ends_transaction &&
             previous->step->session != step->step->session) ||
            !run_step(run, step) || step->reply == NULL ||
            (previous != NULL && has_tag(previous, "PREPARE TRANSACTION") &&
             !has_tag(step, " PREPARED")))
            return done;
    }
    return run_trace(run)->scenario->steps->len;
}

static gint64
next_value(GHashTable *sequences, const char *name, gint64 otherwise)
{
    const gint64 *next = sequences != NULL ? g_hash_table_lookup(sequences, name) : NULL;

    return next != NULL ? *next : otherwise;
}

/* A new sorted list of the names of the sequences from which it drew. */
static GList *
drawn_from(const Replay *replay)
{
    GList *names = NULL;
    GHashTableIter each;
    gpointer name;
    gpointer first;

    g_hash_table_iter_init(&each, replay->before);
    while (g_hash_table_iter_next(&each, &name, &first))
        if (next_value(replay->after, name, G_MININT64) > *(gint64 *) first)
            names = g_list_insert_sorted(names, name, (GCompareFunc) strcmp);
    return names;
}

static Replay *
run_replay(const Search *search, Scenario *scenario, Variant variant, const Replay *first)
{
    Scratch *scratch = search->question->scratch;
    const ReplayOps *ops = scratch->engine->replay;
    RunOptions options = {
        search->question->trace->forced_level, .timeout = search->question->options->timeout,
        .wanted = variant != 0 && search->question->error == NULL ? WANT_EVERYTHING : WANT_RESULTS};
    g_autoptr(GList) moved = variant & VARIANT_MOVED ? drawn_from(first) : NULL;
    Replay *replay = g_new0(Replay, 1);
    guint slot = 0;

    if (variant & VARIANT_LATER)
        g_usleep(MAX(first->ended + G_TIME_SPAN_SECOND - g_get_monotonic_time(), 0));

    Run *run = run_begin(scratch, scenario, &options);
    gboolean ok = run_trace(run)->error == NULL;

    for (const GList *name = moved; ok && name != NULL; name = name->next)
        ok = ops->move_sequence(scratch, name->data, slot++);
    replay->before = ok ? ops->read_sequences(scratch) : NULL;
    replay->serial = run_alone(run);
    replay->scenario = scenario;
    replay->trace = run_end(run);
    replay->ended = g_get_monotonic_time();
    replay->attempts = units_last_attempts(replay->trace);
    if (replay->before != NULL && replay->trace->error == NULL)
        replay->after = g_hash_table_size(replay->before) > 0 ? ops->read_sequences(scratch)
                                                              : g_hash_table_ref(replay->before);
    return replay;
}

/* Returns NULL if it failed.  After a timeout or a lost server, more would only take long to. */
static const Replay *
get_replay(Search *search, Variant variant, const Replay *first)
{
    g_autoptr(Scenario) scenario = write_order(search);
    gpointer key = GSIZE_TO_POINTER(digest_steps(scenario, variant));
    Replay *replay = g_hash_table_lookup(search->replays->kept, key);

    if (replay == NULL)
    {
        replay = run_replay(search, g_steal_pointer(&scenario), variant, first);
        g_hash_table_insert(search->replays->kept, key, replay);
    }
    if (replay->after != NULL)
        return replay;
    search->orders_left = 0;
    return NULL;
}

/* Where the step of this number stands in the order; NONE if it is not a last attempt there. */
static int
position_of(const Search *search, const Replay *replay, int number)
{
    for (guint i = 0, position = 0; i < search->order->len; i++)
    {
        const ReplayUnit *unit = search->order->pdata[i];

        for (guint j = 0; j < unit->steps->len; j++, position++)
        {
            const TraceStep *step =
                replay != NULL ? replay->attempts->pdata[position] : unit_step(unit, j)->last;

            if (step != NULL && step->number == number)
                return (int) position;
        }
    }
    return NONE;
}

static void
add_origins(Outcome *outcome, const Search *search, const Replay *replay)
{
    const GPtrArray *versions =
        (replay != NULL ? replay->trace : search->question->trace)->recording->versions;

    for (guint i = 0; i < versions->len; i++)
    {
        const Version *version = versions->pdata[i];
        int position = position_of(search, replay, version->step);

        for (guint j = 0; (version->step == NONE || position != NONE) && j < version->values->len;
             j++)
            outcome_add_origin(outcome, version->values->pdata[j],
                               position == NONE ? WRITER_SETUP : WRITER_STEP(position));
    }
}

static gboolean
is_asked_about(const Question *question, const UnitStep *step)
{
    if (question->error != NULL)
        return step->last == question->error;
    return question->writes != NULL ? g_hash_table_contains(question->writes, step->last)
                                    : !step->lost;
}

static void
add_unit(Outcome *outcome, const Search *search, const Replay *replay, guint index)
{
    const ReplayUnit *unit = search->order->pdata[index];
    guint start = 0;

    for (guint i = 0; i < index; i++)
        start += ((const ReplayUnit *) search->order->pdata[i])->steps->len;
    for (guint i = 0; i < unit->steps->len; i++)
    {
        const TraceStep *step =
            replay != NULL ? replay->attempts->pdata[start + i] : unit_step(unit, i)->last;

        if (step == NULL || !is_asked_about(search->question, unit_step(unit, i)))
            continue;
        if (search->question->error == NULL)
            outcome_add_results(outcome, start + i, step->reply);
        outcome_add_error(outcome, start + i, step->reply);
    }
}

/*
 * The outcome of a replay, or with NULL of the trace: of one unit of the order, or with NONE
 * of them all.  The first replay of the order says which sequences count.
 */
static Outcome *
outcome_of(const Search *search, const Replay *replay, const Replay *first, int only)
{
    const Question *question = search->question;
    const Trace *trace = replay != NULL ? replay->trace : question->trace;
    g_autoptr(GList) names = drawn_from(first);
    GArray *draws = g_array_new(FALSE, FALSE, sizeof(Draw));

    for (const GList *name = names; name != NULL; name = name->next)
    {
        Draw draw = {next_value((replay != NULL ? replay : first)->before, name->data, 0),
                     next_value(replay != NULL ? replay->after : question->sequences, name->data,
                                next_value(first->after, name->data, 0))};

        g_array_append_val(draws, draw);
    }

    Outcome *outcome = outcome_new(trace->began, replay ? replay->ended : search->asked, draws);

    for (guint i = 0; i < search->order->len; i++)
        if (only == NONE || (guint) only == i)
            add_unit(outcome, search, replay, i);
    for (guint i = 0; only == NONE && question->error == NULL && i < trace->tables->len; i++)
    {
        const Table *table = trace->tables->pdata[i];

        outcome_add_table(outcome, table->name, table->contents);
    }
    if (only == NONE)
        add_origins(outcome, search, replay);
    return outcome;
}

static guint
count_like_units(const Search *search, const Replay *first)
{
    for (guint i = 0, steps = 0; i < search->order->len; i++)
    {
        g_autoptr(Outcome) seen = outcome_of(search, NULL, first, (int) i);
        g_autoptr(Outcome) replayed = outcome_of(search, first, first, (int) i);

        steps += ((const ReplayUnit *) search->order->pdata[i])->steps->len;
        if (steps > first->serial || !outcome_is_like(seen, replayed))
            return i;
    }
    return search->order->len;
}

/* The rows that a step returned, if that is all that it did; or NULL. */
static const Result *
mere_query(const Trace *trace, const TraceStep *step)
{
    const Result *result = step != NULL ? reply_result(step->reply) : NULL;

    for (guint i = 0; result != NULL && i < trace->recording->versions->len; i++)
        if (((const Version *) trace->recording->versions->pdata[i])->step == step->number)
            return NULL;
    return result != NULL && step->reply->results->len == 1 && result->columns->len > 0 ? result
                                                                                        : NULL;
}

/* Does the order go against no edges but those of queries, which return the same in the replay? */
static gboolean
only_queries_are_moved(const Search *search, const Replay *replay)
{
    const Trace *trace = search->question->trace;

    for (guint i = 0; i < trace->recording->edges->len; i++)
    {
        const Edge *edge = trace->recording->edges->pdata[i];

        if (edge->provisional)
            continue;

        int from = position_of(search, NULL, edge->from_step);
        int to = position_of(search, NULL, edge->to_step);
        gboolean overwritten = g_str_equal(edge->kind, "rw");

        if (from == NONE || to == NONE)
            return FALSE;
        if (from <= to)
            continue;

        const Result *seen = mere_query(
            trace, trace->steps->pdata[(overwritten ? edge->from_step : edge->to_step) - 1]);
        const Result *replayed =
            mere_query(replay->trace, replay->attempts->pdata[overwritten ? from : to]);

        if (seen == NULL || replayed == NULL ||
            outcome_digest(seen, 0, FALSE) != outcome_digest(replayed, 0, FALSE))
            return FALSE;
    }
    return search->question->error == NULL && search->question->writes == NULL &&
           replay->serial == replay->scenario->steps->len &&
           recording_is_complete(trace->recording);
}

/* Moved sequences come second, since they break a program that writes out a drawn id. */
static gboolean
matches_when_repeated(Search *search, const Replay *first, const Outcome *seen,
                      const Outcome *rehearsal)
{
    g_autoptr(GList) drawn = drawn_from(first);
    gboolean may_count_seconds =
        outcome_has_whole_seconds(rehearsal) ||
        (new_kinds_of(first->trace->effects) & NEW_TIME && !outcome_is_like(seen, rehearsal));
    Variant possible = VARIANT_REPEAT | (drawn != NULL ? VARIANT_MOVED : 0) |
                       (may_count_seconds ? VARIANT_LATER : 0);

    for (Variant variant = VARIANT_REPEAT; variant <= possible; variant += 2)
    {
        const Replay *replay = (variant & ~possible) == 0 && search->orders_left > 0
                                   ? get_replay(search, variant, first)
                                   : NULL;
        g_autoptr(Outcome) replayed = replay ? outcome_of(search, replay, first, NONE) : NULL;

        if (replay != NULL && replay->serial == first->serial &&
            (outcome_is_same(seen, replayed, rehearsal) ||
             (only_queries_are_moved(search, replay) &&
              outcome_is_same_where_repeated(seen, replayed, rehearsal))))
            return TRUE;
    }
    return FALSE;
}

static gboolean
try_order(Search *search)
{
    const Replay *first = get_replay(search, 0, NULL);

    search->matched = first != NULL ? count_like_units(search, first) : 0;
    if (first == NULL)
        return FALSE;

    gboolean promising = only_queries_are_moved(search, first);

    if (!promising && search->matched < search->order->len)
        return FALSE;

    g_autoptr(Outcome) seen = outcome_of(search, NULL, first, NONE);
    g_autoptr(Outcome) replayed = outcome_of(search, first, first, NONE);

    return outcome_is_identical(seen, replayed) ||
           ((promising || outcome_is_like(seen, replayed)) &&
            matches_when_repeated(search, first, seen, replayed));
}

/* What follows an error cannot change it. */
static gboolean
is_whole(const Search *search)
{
    const GPtrArray *order = search->order;
    const ReplayUnit *last = order->len > 0 ? order->pdata[order->len - 1] : NULL;

    for (guint i = 0; search->question->error != NULL && last != NULL && i < last->steps->len; i++)
        if (unit_step(last, i)->last == search->question->error)
            return TRUE;
    return order->len == search->question->units->len;
}

static gboolean
may_come_next(const Search *search, const ReplayUnit *unit)
{
    const GPtrArray *units = search->question->units;
    int missing = 0;

    for (guint i = 0; i < units->len; i++)
    {
        const ReplayUnit *other = units->pdata[i];

        missing += other->session == unit->session && other->ordinal < unit->ordinal;
        other = i < search->order->len ? search->order->pdata[i] : NULL;
        missing -= other != NULL && other->session == unit->session;
    }
    return missing == 0;
}

/* Tries the orders that start with the units placed so far.  Leaves a matching one in place. */
static gboolean
extend(Search *search)
{
    guint depth = search->order->len;

    if (is_whole(search))
        return --search->orders_left > 0 && try_order(search);
    for (guint i = 0; i < search->question->units->len; i++)
    {
        ReplayUnit *unit = search->question->units->pdata[i];

        if (!may_come_next(search, unit))
            continue;
        g_ptr_array_add(search->order, unit);
        if (extend(search))
            return TRUE;
        g_ptr_array_set_size(search->order, (int) depth);
        if (search->matched < depth || (search->matched > depth && unit->apart) ||
            search->orders_left <= 0)
            break;
    }
    return FALSE;
}

Answer
replay_answer(const Question *question)
{
    Replays *replays = question->options->replays;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    Search search = {replays, question, g_get_monotonic_time(), order,
                     .orders_left =
                         1 + MIN(MAX_ORDERS, MAX_STEPS / ((int) question->trace->steps->len + 1))};

    if (g_hash_table_size(replays->kept) > MAX_KEPT)
        g_hash_table_remove_all(replays->kept);
    if (question->units->len == 0)
        return ANSWER_UNKNOWN;
    if (!extend(&search))
        return search.orders_left > 0 ? ANSWER_NONE : ANSWER_UNKNOWN;
    for (guint i = 0, at; i < order->len; i++)
        if (g_ptr_array_find(question->units, order->pdata[i], &at))
            g_ptr_array_insert(question->units, (int) i,
                               g_ptr_array_steal_index(question->units, at));
    return ANSWER_FOUND;
}

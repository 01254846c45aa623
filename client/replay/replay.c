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

#include "common/protocol.h"
#include "containers.h"
#include "replay/outcome.h"
#include "replay/trace_values.h"
#include "scenario/copy.h"

/* Enough for every order of five units; and fewer, for a long scenario. */
#define MAX_ORDERS 120
#define MAX_STEPS 20000

typedef struct Ordering
{
    const Question *question;
    gint64 asked;
    GPtrArray *order; /* the units placed so far */
    guint matched;    /* those that may have given the same results, in the last order tried */
    int orders_left;
    guint placed[SCENARIO_MAX_SESSIONS]; /* how many units of each session */
} Ordering;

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
write_order(const Ordering *ordering, Variant variant)
{
    const Scenario *original = ordering->question->trace->scenario;
    Scenario *scenario = scenario_copy_frame(original, original->source);

    g_ptr_array_set_size(scenario->invariants, 0);
    if (variant & VARIANT_UNSEEDED)
        g_ptr_array_remove(scenario->common.settings,
                           (Setting *) profile_find_setting(&scenario->common, SEED_SETTING));
    ptr_array_foreach(const ReplayUnit, unit, ordering->order)
        for (guint j = 0; j < unit->steps->len; j++)
            add_step(scenario, unit_step(unit, j), ordering->question);
    return scenario;
}

/* Returns NULL if it failed.  After a timeout or a lost server, more would only take long to. */
static const Replay *
get_replay(Ordering *ordering, Variant variant, const Replay *first)
{
    const Replay *replay =
        replays_get(ordering->question, write_order(ordering, variant), variant, first);

    if (replay->after != NULL)
        return replay;
    ordering->orders_left = 0;
    return NULL;
}

/* Where the step of this number stands in the order; NONE if it is not a last attempt there. */
static int
position_of(const Ordering *ordering, const Replay *replay, int number)
{
    for (guint i = 0, position = 0; i < ordering->order->len; i++)
    {
        const ReplayUnit *unit = ordering->order->pdata[i];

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
add_origins(Outcome *outcome, const Ordering *ordering, const Replay *replay)
{
    const GPtrArray *versions =
        (replay != NULL ? replay->trace : ordering->question->trace)->recording->versions;

    ptr_array_foreach(const Version, version, versions)
    {
        int position = position_of(ordering, replay, version->step);

        for (guint j = 0; (version->step == NONE || position != NONE) && j < version->values->len;
             j++)
            outcome_add_origin(outcome, version->values->pdata[j],
                               position == NONE ? WRITER_SETUP : WRITER_STEP(position));
    }
}

/* It does not matter at which step a notification arrived. */
static void
add_deliveries(Outcome *outcome, const Trace *trace)
{
    ptr_array_foreach(const TraceStep, step, trace->steps)
        for (guint i = 0; step->deliveries != NULL && i < step->deliveries->len; i++)
        {
            const Delivery *delivery = &g_array_index(step->deliveries, Delivery, i);

            outcome_add_text(
                outcome,
                digest_text(digest_mix(delivery->listener, delivery->sender), delivery->channel),
                delivery->payload);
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
add_unit(Outcome *outcome, const Ordering *ordering, const Replay *replay, guint index)
{
    const ReplayUnit *unit = ordering->order->pdata[index];
    guint start = 0;

    for (guint i = 0; i < index; i++)
        start += ((const ReplayUnit *) ordering->order->pdata[i])->steps->len;
    for (guint i = 0; i < unit->steps->len; i++)
    {
        const TraceStep *step =
            replay != NULL ? replay->attempts->pdata[start + i] : unit_step(unit, i)->last;

        if (step == NULL || !is_asked_about(ordering->question, unit_step(unit, i)))
            continue;
        if (ordering->question->error == NULL)
            outcome_add_results(outcome, start + i, step->reply);
        outcome_add_error(outcome, start + i, step->reply);
    }
}

/*
 * The outcome of a replay, or with NULL of the trace: of one unit of the order, or with NONE
 * of them all.  The first replay of the order says which sequences count.
 */
static Outcome *
outcome_of(const Ordering *ordering, const Replay *replay, const Replay *first, int only)
{
    const Question *question = ordering->question;
    const Trace *trace = replay != NULL ? replay->trace : question->trace;
    g_autoptr(GList) names = replay_drawn_from(first);
    GArray *draws = g_array_new(FALSE, FALSE, sizeof(Draw));

    for (const GList *name = names; name != NULL; name = name->next)
    {
        Draw draw = {sequence_next((replay != NULL ? replay : first)->before, name->data, 0),
                     sequence_next(replay != NULL ? replay->after : question->sequences, name->data,
                                   sequence_next(first->after, name->data, 0))};

        g_array_append_val(draws, draw);
    }

    Outcome *outcome = outcome_new(trace->began, replay ? replay->ended : ordering->asked, draws);

    for (guint i = 0; i < ordering->order->len; i++)
        if (only == NONE || (guint) only == i)
            add_unit(outcome, ordering, replay, i);
    for (guint i = 0; only == NONE && question->error == NULL && i < trace->tables->len; i++)
    {
        const Table *table = trace->tables->pdata[i];

        outcome_add_table(outcome, table->name, table->contents);
    }
    if (only == NONE)
        add_origins(outcome, ordering, replay);
    if (only == NONE && question->error == NULL && question->writes == NULL)
        add_deliveries(outcome, trace);
    return outcome;
}

static guint
count_like_units(const Ordering *ordering, const Replay *first)
{
    for (guint i = 0, steps = 0; i < ordering->order->len; i++)
    {
        g_autoptr(Outcome) seen = outcome_of(ordering, NULL, first, (int) i);
        g_autoptr(Outcome) replayed = outcome_of(ordering, first, first, (int) i);

        steps += ((const ReplayUnit *) ordering->order->pdata[i])->steps->len;
        if (steps > first->serial || !outcome_is_like(seen, replayed))
            return i;
    }
    return ordering->order->len;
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

static gboolean
same_arguments(const TraceStep *a, const TraceStep *b)
{
    for (guint i = 0; b != NULL && a->bound != NULL && i < a->bound->used->len; i++)
        if (g_strcmp0(((const Value *) a->bound->used->pdata[i])->text,
                      ((const Value *) b->bound->used->pdata[i])->text) != 0)
            return FALSE;
    return b != NULL;
}

/*
 * Does the order go against no edges but those of queries, which return the same in the replay?
 * If only some writes are asked about, it is enough that those are sent as they were.
 */
static gboolean
only_queries_are_moved(const Ordering *ordering, const Replay *replay)
{
    const Trace *trace = ordering->question->trace;
    GHashTable *writes = ordering->question->writes;

    if (ordering->question->error != NULL || replay->serial < replay->scenario->steps->len ||
        !recording_is_complete(trace->recording))
        return FALSE;
    ptr_array_foreach(const TraceStep, step, trace->steps)
    {
        int position = writes != NULL && g_hash_table_contains(writes, step)
                           ? position_of(ordering, NULL, step->number)
                           : NONE;

        if (position != NONE && !same_arguments(step, replay->attempts->pdata[position]))
            return FALSE;
    }
    ptr_array_foreach(const Edge, edge, trace->recording->edges)
    {
        int from = position_of(ordering, NULL, edge->from_step);
        int to = position_of(ordering, NULL, edge->to_step);
        gboolean overwritten = g_str_equal(edge->kind, "rw");

        if (edge->provisional || (from != NONE && from <= to))
            continue;
        if (from == NONE || to == NONE)
            return FALSE;

        const Result *seen = mere_query(
            trace, trace->steps->pdata[(overwritten ? edge->from_step : edge->to_step) - 1]);
        const Result *replayed =
            mere_query(replay->trace, replay->attempts->pdata[overwritten ? from : to]);

        if (seen == NULL || replayed == NULL ||
            (writes == NULL &&
             outcome_digest(seen, 0, FALSE) != outcome_digest(replayed, 0, FALSE)))
            return FALSE;
    }
    return TRUE;
}

/* Moved sequences come second, since they break a program that writes out a drawn id. */
static gboolean
matches_when_repeated(Ordering *ordering, const Replay *first, const Outcome *seen,
                      const Outcome *rehearsal)
{
    g_autoptr(GList) drawn = replay_drawn_from(first);
    gboolean may_count_seconds =
        outcome_has_whole_seconds(rehearsal) ||
        (new_kinds_of(first->trace->effects) & NEW_TIME && !outcome_is_like(seen, rehearsal));
    gboolean is_seeded = profile_find_setting(&first->scenario->common, SEED_SETTING) != NULL;
    Variant possible = VARIANT_REPEAT | (drawn != NULL ? VARIANT_MOVED : 0) |
                       (is_seeded ? VARIANT_UNSEEDED : 0) | (may_count_seconds ? VARIANT_LATER : 0);

    for (Variant variant = VARIANT_REPEAT; variant <= possible; variant += 2)
    {
        const Replay *replay = (variant & ~possible) == 0 && ordering->orders_left > 0
                                   ? get_replay(ordering, variant, first)
                                   : NULL;
        g_autoptr(Outcome) replayed = replay ? outcome_of(ordering, replay, first, NONE) : NULL;

        if (replay != NULL && replay->serial == first->serial &&
            (outcome_is_same(seen, replayed, rehearsal) ||
             (only_queries_are_moved(ordering, replay) &&
              outcome_is_same_where_repeated(seen, replayed, rehearsal))))
            return TRUE;
    }
    return FALSE;
}

static gboolean
try_order(Ordering *ordering)
{
    const Replay *first = get_replay(ordering, 0, NULL);

    ordering->matched = first != NULL ? count_like_units(ordering, first) : 0;
    if (first == NULL)
        return FALSE;

    gboolean promising = only_queries_are_moved(ordering, first);

    if (!promising && ordering->matched < ordering->order->len)
        return FALSE;

    g_autoptr(Outcome) seen = outcome_of(ordering, NULL, first, NONE);
    g_autoptr(Outcome) replayed = outcome_of(ordering, first, first, NONE);

    return outcome_is_identical(seen, replayed) ||
           ((promising || outcome_is_like(seen, replayed)) &&
            matches_when_repeated(ordering, first, seen, replayed));
}

/* What follows an error cannot change it. */
static gboolean
is_whole(const Ordering *ordering)
{
    const GPtrArray *order = ordering->order;
    const ReplayUnit *last = order->len > 0 ? order->pdata[order->len - 1] : NULL;

    for (guint i = 0; ordering->question->error != NULL && last != NULL && i < last->steps->len;
         i++)
        if (unit_step(last, i)->last == ordering->question->error)
            return TRUE;
    return order->len == ordering->question->units->len;
}

/* Tries the orders that start with the units placed so far.  Leaves a matching one in place. */
static gboolean
extend(Ordering *ordering)
{
    guint depth = ordering->order->len;

    if (is_whole(ordering))
        return --ordering->orders_left > 0 && try_order(ordering);
    ptr_array_foreach(ReplayUnit, unit, ordering->question->units)
    {
        if (unit->ordinal != ordering->placed[unit->session])
            continue;
        g_ptr_array_add(ordering->order, unit);
        ordering->placed[unit->session]++;
        if (extend(ordering))
            return TRUE;
        g_ptr_array_set_size(ordering->order, (int) depth);
        ordering->placed[unit->session]--;
        if (ordering->matched < depth || (ordering->matched > depth && unit->apart) ||
            ordering->orders_left <= 0)
            break;
    }
    return FALSE;
}

Answer
replay_answer(const Question *question)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    Ordering ordering = {
        question, g_get_monotonic_time(), order,
        .orders_left = 1 + MIN(MAX_ORDERS, MAX_STEPS / ((int) question->trace->steps->len + 1))};

    replays_trim(question->options->replays);
    if (question->units->len == 0)
        return ANSWER_UNKNOWN;
    if (!extend(&ordering))
        return ordering.orders_left > 0 ? ANSWER_NONE : ANSWER_UNKNOWN;
    for (guint i = 0, at; i < order->len; i++)
        if (g_ptr_array_find(question->units, order->pdata[i], &at))
            g_ptr_array_insert(question->units, (int) i,
                               g_ptr_array_steal_index(question->units, at));
    return ANSWER_FOUND;
}

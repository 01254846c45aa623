/*
 * Delta debugging: drop whole sessions, then ever shorter stretches of each kind of
 * part, and go round until no single part can go.  Every trial is a real run on a
 * fresh schema.
 */
#include "shrink/shrink.h"

#include "search/variant.h"
#include "search/counterexample.h"
#include "replay/serial.h"
#include "run/verdict.h"
#include "scenario/usage.h"
#include "engine/interrupt.h"

/* Among fewer parts than this, trying stretches costs more runs than it saves. */
#define FEW_PARTS 8

/* Where the server picks among waiters, a trial must come out right so many times in a row. */
#define RUNS_OF_A_RACE 4

/* A trial that lost its lock_timeout would otherwise wait out the whole of --timeout. */
#define PATIENCE_FACTOR 5
#define LEAST_PATIENCE_SECONDS 1.0

typedef struct Shrinker
{
    Shrinkage *result;
    Scratch *scratch;
    RunOptions run_options;
    const ShrinkOptions *options;
    gint64 began;
    gboolean stopped;
    gboolean may_end_blocked;
    guint controls;      /* a bit for each Order in which the goal must not show */
    double slowest;      /* seconds that a run has taken */
    GHashTable *tried;   /* a digest of each choice of parts so far */
    GPtrArray *declared; /* Violation: what the first run showed; as declared, or not */
} Shrinker;

static double
seconds_since(gint64 time)
{
    return (double) (g_get_monotonic_time() - time) / G_TIME_SPAN_SECOND;
}

static Trace *
run(Shrinker *shrinker, const Scenario *scenario)
{
    gint64 began = g_get_monotonic_time();
    Trace *trace = serial_run(shrinker->scratch, scenario, &shrinker->run_options);

    shrinker->result->runs++;
    shrinker->slowest = MAX(shrinker->slowest, seconds_since(began));
    return trace;
}

static gboolean
may_go_on(Shrinker *shrinker)
{
    const ShrinkOptions *options = shrinker->options;
    const SearchOptions *budget = &options->search;
    const char *why = NULL;

    if (shrinker->stopped)
        return FALSE;
    if (budget->max_runs > 0 && shrinker->result->runs >= budget->max_runs)
        why = "it reached its budget of runs";
    else if (budget->max_seconds > 0 && seconds_since(shrinker->began) >= budget->max_seconds)
        why = "it reached its budget of time";
    else if (!interrupt_check(NULL) ||
             (options->progress != NULL && !options->progress(shrinker->result, budget->data)))
        why = "it was stopped";
    if (why != NULL)
        g_ptr_array_add(shrinker->result->limits, g_strdup(why));
    shrinker->stopped = why != NULL;
    return why == NULL;
}

static gboolean
is_clean_in_order(Shrinker *shrinker, const Scenario *scenario, Order order)
{
    g_autoptr(Scenario) control = variant_reorder(scenario, order);
    g_autoptr(Trace) trace = run(shrinker, control);

    return trace->error == NULL && !goal_is_shown(shrinker->result->goal, trace);
}

static gboolean
still_fails(Shrinker *shrinker, const Scenario *scenario)
{
    int line;

    if (scenario->steps->len == 0 || !usage_check_steps(scenario, &line, NULL) ||
        !usage_check_invariants(scenario, &line, NULL))
        return FALSE;
    for (int left = RUNS_OF_A_RACE; left > 0;)
    {
        g_autoptr(Trace) trace = run(shrinker, scenario);

        if (!goal_is_shown(shrinker->result->goal, trace) ||
            (violations_end_blocked(trace) && !shrinker->may_end_blocked))
            return FALSE;
        left = trace_has_race(trace) ? left - 1 : 0;
    }
    for (Order order = ORDER_IN_TURN; order <= ORDER_NO_STEPS; order++)
        if ((shrinker->controls & 1U << order) && !is_clean_in_order(shrinker, scenario, order))
            return FALSE;
    return TRUE;
}

/*
 * "The total is 22 in the end" is broken by dropping every step, but that is another
 * failure.  So where it took an interleaving to break an invariant or raise an error,
 * it must still take one.
 */
static void
choose_controls(Shrinker *shrinker)
{
    Shrinkage *result = shrinker->result;
    ViolationKind kind = result->goal->like.kind;

    if (result->goal->is_wait || (kind != VIOLATION_INVARIANT && kind != VIOLATION_ERROR))
        return;
    for (Order order = ORDER_IN_TURN; order <= ORDER_IN_REVERSE; order++)
        if (is_clean_in_order(shrinker, result->variant, order))
            shrinker->controls |= 1U << order;
    result->sequential = shrinker->controls == 0;
    if (result->sequential && kind == VIOLATION_INVARIANT &&
        is_clean_in_order(shrinker, result->variant, ORDER_NO_STEPS))
        shrinker->controls = 1U << ORDER_NO_STEPS;
}

static void
mark(Part *const *parts, guint count, gboolean dropped)
{
    for (guint i = 0; i < count; i++)
        parts[i]->dropped = dropped;
}

static gboolean
is_untried(Shrinker *shrinker)
{
    const GPtrArray *parts = shrinker->result->parts;
    guint64 digest = 0;

    for (guint i = 0; i < parts->len; i++)
        if (!((const Part *) parts->pdata[i])->dropped)
            digest = digest_mix(digest, i + 1);
    return g_hash_table_add(shrinker->tried, GSIZE_TO_POINTER(digest));
}

static gboolean
try_without(Shrinker *shrinker, Part *const *parts, guint count)
{
    Shrinkage *result = shrinker->result;

    if (count == 0 || !may_go_on(shrinker))
        return FALSE;
    mark(parts, count, TRUE);

    g_autoptr(Scenario) scenario = parts_assemble(result->parts, result->variant);
    gboolean needless = is_untried(shrinker) && still_fails(shrinker, scenario);

    mark(parts, count, needless);
    return needless;
}

/* A new array of the parts that are left of a kind; with a session, only its steps. */
static GPtrArray *
parts_left(Shrinker *shrinker, PartKind kind, const char *session)
{
    GPtrArray *all = shrinker->result->parts;
    GPtrArray *left = g_ptr_array_new();

    parts_settle(all);
    for (guint i = 0; i < all->len; i++)
    {
        Part *part = all->pdata[i];

        if (part->kind == kind && !part->dropped && (session == NULL || part->session == session))
            g_ptr_array_add(left, part);
    }
    return left;
}

static gboolean
drop_sessions(Shrinker *shrinker)
{
    const GPtrArray *sessions = shrinker->result->variant->sessions;
    gboolean dropped = FALSE;

    for (guint i = sessions->len; i-- > 0;)
    {
        g_autoptr(GPtrArray) steps = parts_left(shrinker, PART_STEP, sessions->pdata[i]);

        dropped |= try_without(shrinker, (Part **) steps->pdata, steps->len);
    }
    return dropped;
}

/* From the end, since later parts depend on earlier ones. */
static gboolean
drop_stretches(Shrinker *shrinker, PartKind kind, guint length)
{
    g_autoptr(GPtrArray) left = parts_left(shrinker, kind, NULL);
    gboolean dropped = FALSE;

    for (guint end = left->len; end > 0; end -= MIN(length, end))
        dropped |=
            try_without(shrinker, (Part **) left->pdata + end - MIN(length, end), MIN(length, end));
    return dropped;
}

/* A pause belongs to the variant's step, and is no part of its own. */
static gboolean
drop_pauses(Shrinker *shrinker, Step *step)
{
    gboolean dropped = FALSE;

    for (guint i = step->pauses != NULL ? step->pauses->len : 0;
         i-- > 0 && step->pauses != NULL && may_go_on(shrinker);)
    {
        g_autoptr(GArray) before = step->pauses;

        step->pauses = before->len > 1 ? g_array_remove_index(g_array_copy(before), i) : NULL;

        g_autoptr(Scenario) scenario =
            parts_assemble(shrinker->result->parts, shrinker->result->variant);

        if (still_fails(shrinker, scenario))
        {
            g_hash_table_remove_all(shrinker->tried);
            dropped = TRUE;
            continue;
        }
        g_clear_pointer(&step->pauses, g_array_unref);
        step->pauses = g_steal_pointer(&before);
    }
    return dropped;
}

static void
minimize(Shrinker *shrinker)
{
    static const PartKind kinds[] = {PART_INVARIANT, PART_STEP, PART_SETUP, PART_ROW};
    GPtrArray *parts = shrinker->result->parts;

    for (gboolean dropped = TRUE, first = TRUE; dropped; first = FALSE)
    {
        dropped = drop_sessions(shrinker);
        for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        {
            for (guint length = parts_count(parts, kinds[i], FALSE) / 2;
                 first && length > 1 && parts_count(parts, kinds[i], FALSE) > FEW_PARTS;
                 length /= 2)
                drop_stretches(shrinker, kinds[i], length);
            dropped |= drop_stretches(shrinker, kinds[i], 1);
        }

        g_autoptr(GPtrArray) steps = parts_left(shrinker, PART_STEP, NULL);

        for (guint i = 0; i < steps->len; i++)
            dropped |= drop_pauses(shrinker, (Step *) ((Part *) steps->pdata[i])->step);
    }
    parts_settle(parts);
}

/* Takes over the variant if its run has a goal. */
static void
consider(Shrinker *shrinker, Scenario **variant, const Trace *trace)
{
    Shrinkage *result = shrinker->result;
    g_autoptr(Goal) goal = goal_pick(trace, result->original, shrinker->options->to);

    /* Among a spec's permutations, a mere wait gives way to anything graver. */
    if (goal == NULL || (result->goal != NULL && goal_rank(goal) >= goal_rank(result->goal)))
        return;
    g_clear_pointer(&result->goal, goal_free);
    g_clear_pointer(&result->variant, scenario_free);
    g_clear_pointer(&shrinker->declared, g_ptr_array_unref);
    result->goal = g_steal_pointer(&goal);
    result->variant = g_steal_pointer(variant);
    shrinker->may_end_blocked = violations_end_blocked(trace);
    shrinker->declared = violations_in(trace, NULL, TRUE);
    for (guint i = 0; i < shrinker->declared->len; i++)
    {
        Violation *violation = shrinker->declared->pdata[i];

        violation->declared =
            violation_is_declared(violation, result->original, trace_level(trace));
    }
}

static gboolean
look_in_written_orders(Shrinker *shrinker, const RunOptions *options, GError **error)
{
    const Shrinkage *result = shrinker->result;
    const Spec *spec = result->original->spec;

    for (guint i = 0; i < (spec != NULL ? spec->permutations->len : 1) &&
                      (result->goal == NULL || result->goal->expected);
         i++)
    {
        g_autoptr(Scenario) variant = variant_new(
            result->original, spec != NULL ? spec->permutations->pdata[i] : NULL, options);
        g_autoptr(Trace) trace = run(shrinker, variant);

        if (trace->error != NULL)
        {
            g_propagate_error(error, g_error_copy(trace->error));
            return FALSE;
        }
        consider(shrinker, &variant, trace);
    }
    return TRUE;
}

static gboolean
look_in_other_orders(Shrinker *shrinker, const RunOptions *run_options, GError **error)
{
    Shrinkage *result = shrinker->result;
    SearchOptions options = shrinker->options->search;

    options.declared_too = TRUE;
    options.all = shrinker->options->to != NULL;

    g_autoptr(Search) search =
        search_run(shrinker->scratch, result->original, run_options, &options, error);

    if (search == NULL)
        return FALSE;
    result->searched = TRUE;
    for (guint i = 0; i < search->violations->len; i++)
    {
        const Violation *violation = search->violations->pdata[i];
        g_autoptr(Scenario) variant = variant_reorder(violation->scenario, ORDER_WRITTEN);

        consider(shrinker, &variant, violation->trace);
    }
    if (result->goal == NULL)
        result->notes_fail =
            search_tell_notes(search, result->notes = g_ptr_array_new_with_free_func(g_free));
    for (guint i = 0; result->goal == NULL && i < search->limits->len; i++)
        g_ptr_array_add(result->limits, g_strdup(search->limits->pdata[i]));
    return TRUE;
}

/* Only what was undeclared before is so now. */
static void
declare(const Shrinker *shrinker, Scenario *scenario, const Trace *trace)
{
    g_autoptr(GPtrArray) shown = violations_in(trace, NULL, TRUE);

    for (guint i = 0; i < shown->len; i++)
    {
        const Violation *violation = shown->pdata[i];
        const Violation *before = violations_find(shrinker->declared, violation);

        if (before == NULL || before->declared)
            violation_declare(violation, scenario);
    }
}

static gboolean
write_down(Shrinker *shrinker, GError **error)
{
    Shrinkage *result = shrinker->result;
    RunOptions telling = shrinker->run_options;

    /* Only the locks can explain a deadlock or a wait. */
    telling.inspect |= result->goal->is_wait || result->goal->like.kind == VIOLATION_DEADLOCK;
    telling.wanted = WANT_EVERYTHING;
    for (int try = 0; try < TRIES_AT_A_RACE && interrupt_check(NULL); try++)
    {
        g_autoptr(Scenario) scenario = parts_assemble(result->parts, result->variant);
        g_autoptr(Trace) earlier = run(shrinker, scenario);

        declare(shrinker, scenario, earlier);

        g_autoptr(Trace) trace =
            replay_with_fresh_claims(scenario, earlier, shrinker->scratch, &telling);

        if (goal_is_shown(result->goal, earlier) && goal_is_shown(result->goal, trace))
        {
            result->scenario = g_steal_pointer(&scenario);
            result->trace = g_steal_pointer(&trace);
            return TRUE;
        }
    }
    return interrupt_check(error) &&
           status_fail(error, STATUS_NO_VERDICT,
                       "%s: the same steps do not always give the same failure",
                       result->original->source);
}

static void
shrinker_clear(Shrinker *shrinker)
{
    g_hash_table_unref(shrinker->tried);
    g_clear_pointer(&shrinker->declared, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shrinker, shrinker_clear)

Shrinkage *
shrink_run(Scratch *scratch, const Scenario *scenario, const RunOptions *run_options,
           const ShrinkOptions *options, GError **error)
{
    g_autoptr(Shrinkage) result = g_new0(Shrinkage, 1);
    g_auto(Shrinker) shrinker = {result, scratch, variant_options(run_options), options,
                                 .tried = g_hash_table_new(NULL, NULL)};

    shrinker.run_options.wanted = WANT_VERDICT;
    result->original = scenario;
    result->limits = g_ptr_array_new_with_free_func(g_free);
    if ((options->to != NULL && !goal_check_name(options->to, scenario, error)) ||
        !look_in_written_orders(&shrinker, run_options, error) ||
        (result->goal == NULL && !look_in_other_orders(&shrinker, run_options, error)))
        return NULL;
    if (result->goal == NULL)
        return g_steal_pointer(&result);
    shrinker.began = g_get_monotonic_time();
    shrinker.run_options.timeout =
        MIN(run_options->timeout, MAX(PATIENCE_FACTOR * shrinker.slowest, LEAST_PATIENCE_SECONDS));
    result->parts = parts_new(result->variant);
    choose_controls(&shrinker);
    minimize(&shrinker);
    shrinker.run_options.timeout = run_options->timeout;
    return write_down(&shrinker, error) ? g_steal_pointer(&result) : NULL;
}

Status
shrinkage_status(const Shrinkage *shrinkage)
{
    if (shrinkage->goal != NULL &&
        (!shrinkage->goal->expected || trace_status(shrinkage->trace) == STATUS_FAILED))
        return STATUS_FAILED;
    if (shrinkage->notes_fail)
        return STATUS_FAILED;
    return shrinkage->limits->len == 0 ? STATUS_PASSED : STATUS_NO_VERDICT;
}

void
shrinkage_free(Shrinkage *shrinkage)
{
    g_clear_pointer(&shrinkage->trace, trace_free);
    g_clear_pointer(&shrinkage->scenario, scenario_free);
    g_clear_pointer(&shrinkage->notes, g_ptr_array_unref);
    g_clear_pointer(&shrinkage->parts, g_ptr_array_unref);
    g_clear_pointer(&shrinkage->variant, scenario_free);
    g_clear_pointer(&shrinkage->goal, goal_free);
    g_ptr_array_unref(shrinkage->limits);
    g_free(shrinkage);
}

#include "fix/verify.h"

#include "fix/derive.h"
#include "replay/units.h"
#include "run/schedule.h"
#include "search/counterexample.h"
#include "search/outcome.h"
#include "search/variant.h"
#include "sql/rewrite.h"
#include "sql/statement.h"

/* Of the original, for a remedy whose meaning the absence of cycles already vouches for. */
#define RUNS_TO_CROSS_CHECK 50

/* What a search's callbacks need. */
typedef struct Inspector
{
    Verifier *verifier;
    const Recipe *recipe; /* NULL for the variant itself */
    Violation *loss;      /* the first run that lost work, as yet without a trace */
    GArray *endings;
    gboolean undoes_more; /* see undoes_more() */
} Inspector;

static const char *
sqlstate_of(const TraceStep *step)
{
    return step->reply != NULL ? reply_code(step->reply) : NULL;
}

/* The SQL of the variant's step that this one stands for; NULL if a remedy added it. */
static const char *
written_sql(const Verifier *verifier, const Step *step)
{
    gpointer origin;

    if (verifier->origins == NULL)
        return step->sql.text;
    return g_hash_table_lookup_extended(verifier->origins, step, NULL, &origin)
               ? ((const Step *) verifier->variant->steps->pdata[GPOINTER_TO_UINT(origin)])
                     ->sql.text
               : NULL;
}

static gpointer
error_key(const Verifier *verifier, const Step *step, const char *sqlstate)
{
    return GSIZE_TO_POINTER(digest_text(digest_text(0, sqlstate), written_sql(verifier, step)));
}

/* A digest of what the step's session had read by then. */
static gpointer
reads_key(const Verifier *verifier, const Trace *trace, const TraceStep *failed)
{
    g_autoptr(GPtrArray) attempts = units_last_attempts(trace);
    guint64 digest = 0;

    for (guint i = 0; i < attempts->len && attempts->pdata[i] != failed; i++)
    {
        const TraceStep *step = attempts->pdata[i];

        if (step != NULL && step->step->session == failed->step->session &&
            written_sql(verifier, step->step) != NULL &&
            statement_kinds(step->step->sql.text) == STATEMENT_QUERY)
            digest = digest_mix(digest, outcome_of_step(step, G_MAXUINT));
    }
    return GSIZE_TO_POINTER(digest);
}

/*
 * By a condition on :sqlstate right after the step, or by going back to a savepoint.
 * The latter is no cure for 40001 or 40P01: the statement's work is simply gone.
 */
static gboolean
is_handled(const Scenario *variant, const Step *step, const char *sqlstate)
{
    guint index;
    gboolean is_next = TRUE;

    if (!g_ptr_array_find(variant->steps, step, &index))
        return FALSE;
    while (++index < variant->steps->len)
    {
        const Step *later = variant->steps->pdata[index];
        guint kinds = later->session == step->session ? statement_kinds(later->sql.text) : 0;

        if (kinds == 0)
            continue;
        if (is_next && bind_uses(later->when.text, VARIABLE_SQLSTATE))
            return TRUE;
        if (kinds & (STATEMENT_ROLLBACK_TO | STATEMENT_ENDS | STATEMENT_BEGIN))
            return (kinds & STATEMENT_ROLLBACK_TO) && !sqlstate_is_transient(sqlstate);
        is_next &= later->when.text != NULL;
    }
    return FALSE;
}

static gboolean
follows_unused_read(const Scenario *scenario, const TraceStep *failed)
{
    gboolean follows = FALSE;

    ptr_array_foreach(const Step, step, scenario->steps)
    {
        if (step == failed->step)
            break;
        follows |= step->session == failed->step->session &&
                   statement_kinds(step->sql.text) == STATEMENT_QUERY &&
                   result_is_unused(scenario, step_index);
    }
    return follows;
}

/*
 * Two sessions that insert one literal key collide in any order.  The application chose that key
 * from what it read, so the error is a race's doing only if the reads were out of date.
 */
static void
note_literal_error(Verifier *verifier, const TraceStep *failed)
{
    const char *sqlstate = sqlstate_of(failed);

    ptr_array_foreach(Step, step, verifier->variant->steps)
        if (rewrite_same_but_for_values(step->sql.text, failed->step->sql.text) &&
            strstr(step->allowed.sqlstates, sqlstate) == NULL)
        {
            g_hash_table_add(verifier->literal_errors, error_key(verifier, step, sqlstate));
            allowed_add(&step->allowed, sqlstate, NULL);
        }
}

static void
note_own_errors(Verifier *verifier, const Trace *trace)
{
    ptr_array_foreach(const TraceStep, step, trace->steps)
    {
        const char *sqlstate = sqlstate_of(step);

        if (sqlstate == NULL)
            continue;
        g_hash_table_add(verifier->own_errors, error_key(verifier, step->step, sqlstate));
        g_hash_table_add(verifier->serial_reads, reads_key(verifier, trace, step));
        if (sqlstate_is_duplicate(sqlstate) && follows_unused_read(trace->scenario, step) &&
            !is_handled(trace->scenario, step->step, sqlstate))
            note_literal_error(verifier, step);
    }
}

static void
clear_serial_runs(Verifier *verifier)
{
    for (guint i = 0; i < SERIAL_RUNS; i++)
    {
        g_clear_pointer(&verifier->serial[i], trace_free);
        g_clear_pointer(&verifier->serial_scenarios[i], scenario_free);
    }
}

void
verifier_run_serially(Verifier *verifier)
{
    clear_serial_runs(verifier);
    for (guint i = 0; i < SERIAL_RUNS; i++)
    {
        verifier->serial_scenarios[i] = variant_reorder(verifier->variant, ORDER_IN_TURN + i);
        verifier->serial[i] =
            schedule_run(verifier->scratch, verifier->serial_scenarios[i], &verifier->run_options);
        note_own_errors(verifier, verifier->serial[i]);
    }
}

void
verifier_init(Verifier *verifier, Scratch *scratch, Scenario *variant,
              const RunOptions *run_options, const SearchOptions *options)
{
    *verifier = (Verifier){scratch,
                           variant,
                           variant_options(run_options),
                           *options,
                           .own_errors = g_hash_table_new(NULL, NULL),
                           .literal_errors = g_hash_table_new(NULL, NULL),
                           .serial_reads = g_hash_table_new(NULL, NULL),
                           .endings = g_array_new(FALSE, FALSE, sizeof(Ending))};

    /* What the author paused is part of the failure. */
    verifier->options.whole_statements &= !scenario_has_pauses(variant);
    verifier_run_serially(verifier);
}

void
verifier_clear(Verifier *verifier)
{
    clear_serial_runs(verifier);
    g_hash_table_unref(verifier->own_errors);
    g_hash_table_unref(verifier->literal_errors);
    g_hash_table_unref(verifier->serial_reads);
    g_array_unref(verifier->endings);
}

gboolean
verifier_allows(const Verifier *verifier, const Scenario *variant, const Step *step,
                const char *sqlstate)
{
    gpointer key = error_key(verifier, step, sqlstate);

    return !g_hash_table_contains(verifier->literal_errors, key) &&
           (strstr(step->allowed.sqlstates, sqlstate) != NULL ||
            g_hash_table_contains(verifier->own_errors, key) ||
            is_handled(variant, step, sqlstate));
}

/* Whether the step's error cost a transaction its work. */
static gboolean
is_loss(const Verifier *verifier, const Trace *trace, const TraceStep *step)
{
    const char *sqlstate = sqlstate_of(step);

    if (sqlstate == NULL || step->retried || (step->reply->error_kind & ERROR_AFTER_FAILURE))
        return FALSE;

    /* The search itself asks whether some serial order raises the same. */
    if (sqlstate_means(sqlstate, SQLSTATE_RAISED) && !step_allows_error(step->step, sqlstate))
        return FALSE;
    if (g_hash_table_contains(verifier->literal_errors, error_key(verifier, step->step, sqlstate)))
        return !g_hash_table_contains(verifier->serial_reads, reads_key(verifier, trace, step));
    return !verifier_allows(verifier, trace->scenario, step->step, sqlstate);
}

static const TraceStep *
find_loss(const Verifier *verifier, const Trace *trace)
{
    ptr_array_foreach(const TraceStep, step, trace->steps)
        if (is_loss(verifier, trace, step))
            return step;
    return NULL;
}

/* A transaction that the recipe made can take with it writes that used to commit alone. */
static gboolean
undoes_more(const Verifier *verifier, const Recipe *recipe, const Trace *trace)
{
    gpointer origin;

    ptr_array_foreach(const TraceStep, step, trace->steps)
        if (g_hash_table_lookup_extended(verifier->origins, step->step, NULL, &origin) &&
            recipe->steps[GPOINTER_TO_UINT(origin)].enclosed &&
            ((sqlstate_of(step) != NULL && !step->retried) ||
             (statement_kinds(step->step->sql.text) & STATEMENT_ROLLBACK)))
            return TRUE;
    return FALSE;
}

/* Whether the recipe changes only when statements run, and not what comes of each. */
static gboolean
only_waits(const Inspector *inspector)
{
    return !inspector->recipe->adds_logic && !inspector->recipe->skips_rows &&
           !inspector->undoes_more;
}

static const char *
find_difference(const Inspector *inspector)
{
    return endings_differ(inspector->endings, inspector->verifier->endings, only_waits(inspector));
}

/* For the variant itself, lost work is the failure only if the search finds no violation. */
static gboolean
inspect(const Attempt *attempt, Flows *flows, Scratch *scratch, gpointer data)
{
    const Trace *trace = attempt->trace;
    const Iteration *iteration = &attempt->iteration;
    Inspector *inspector = data;
    const Recipe *recipe = inspector->recipe;
    const TraceStep *step = inspector->loss == NULL ? find_loss(inspector->verifier, trace) : NULL;

    ptr_array_foreach(const TraceStep, each, trace->steps)
        if (step == NULL && inspector->loss == NULL && inspector->verifier->refuses_deadlocks &&
            each->reply != NULL && (each->reply->error_kind & ERROR_DEADLOCK))
            step = each;
    if (step != NULL)
    {
        inspector->loss = g_new(Violation, 1);
        *inspector->loss = (Violation){step->reply->error_kind & ERROR_DEADLOCK ? VIOLATION_DEADLOCK
                                                                                : VIOLATION_ERROR,
                                       g_strdup(sqlstate_of(step)), TRUE,
                                       .scenario = replay_scenario(trace, "counterexample")};
    }
    if (recipe == NULL)
        return TRUE;
    inspector->verifier->met_gap |= inspector->verifier->options.allow_gaps &&
                                    iteration->gap != NULL && *iteration->gap != '\0';
    inspector->undoes_more |= undoes_more(inspector->verifier, recipe, trace);
    endings_add(inspector->endings, recipe->subject, recipe->object, attempt, flows, scratch);
    return inspector->loss == NULL;
}

/* A run with no cycle and no lost work ends as some serial order does. */
static gboolean
inspect_original(const Attempt *attempt, Flows *flows, Scratch *scratch, gpointer data)
{
    const Trace *trace = attempt->trace;
    Inspector *inspector = data;
    Verifier *verifier = inspector->verifier;
    g_autoptr(GPtrArray) violations = violations_in(trace, attempt->iteration.anomalies, FALSE);
    gboolean is_serial = find_loss(verifier, trace) == NULL && !violations_end_blocked(trace);

    ptr_array_foreach(const Violation, violation, violations)
        is_serial &= violation->kind != VIOLATION_ANOMALY || violation->note;
    if (is_serial)
        endings_add(verifier->endings, inspector->recipe->subject, "", attempt, flows, scratch);
    return find_difference(inspector) != NULL;
}

static gboolean
relay_progress(const Search *search, gpointer data)
{
    Verifier *verifier = data;

    verifier->stopped |= !verifier->options.progress(search, verifier->options.data);
    return !verifier->stopped;
}

static char *
describe(const Violation *failure)
{
    const GPtrArray *steps = failure->trace->steps;

    for (guint i = 0; failure->kind == VIOLATION_ERROR && i < steps->len; i++)
    {
        const TraceStep *step = steps->pdata[i];

        if (g_strcmp0(sqlstate_of(step), failure->code) == 0)
            return g_strdup_printf("%s fails at line %d with error %s (%s)",
                                   trace_session(failure->trace, step), step->step->sql.line,
                                   failure->code, step->reply->message);
    }
    return violation_title(failure);
}

static SearchOptions
options_for(Inspector *inspector)
{
    SearchOptions options = inspector->verifier->options;

    return (SearchOptions){.declared_too = TRUE,
                           .whole_statements = options.whole_statements,
                           .allow_gaps = options.allow_gaps,
                           .jobs = options.jobs,
                           .max_seconds = options.max_seconds,
                           .max_runs = options.max_runs,
                           .progress = options.progress != NULL ? relay_progress : NULL,
                           .data = inspector->verifier,
                           .inspect = inspect,
                           .inspect_data = inspector};
}

/* Searches the original, free of its barriers, until it has shown each of the remedy's endings. */
static void
check_meaning(Inspector *inspector, Verification *verification)
{
    Verifier *verifier = inspector->verifier;
    gboolean is_vouched = only_waits(inspector) && !verifier->met_gap;

    array_foreach(const Ending, ending, inspector->endings)
        is_vouched &= ending->objects == 0;
    if (!verifier->has_all_endings && !(is_vouched && verifier->is_large) &&
        find_difference(inspector) != NULL)
    {
        g_autoptr(Scenario) original = variant_reorder(verifier->variant, ORDER_IN_TURN);
        SearchOptions options = options_for(inspector);
        GHashTable *origins = g_steal_pointer(&verifier->origins);

        g_ptr_array_set_size(original->invariants, 0);
        options.inspect = inspect_original;
        options.max_runs = is_vouched ? RUNS_TO_CROSS_CHECK : options.max_runs;
        options.inspect_only = options.allow_gaps = options.whole_statements = TRUE;

        g_autoptr(Search) search =
            search_run(verifier->scratch, original, &verifier->run_options, &options, NULL);

        verifier->has_all_endings = search != NULL && search_is_complete(search);
        verifier->is_large = search != NULL && search->runs >= RUNS_TO_CROSS_CHECK;
        verifier->origins = origins;
    }
    if (verifier->has_all_endings || !is_vouched)
        verification->differs = find_difference(inspector);
}

/* A literal key still fails under a lock, which the application's would not. */
static gboolean
shows_meaning(const Verifier *verifier, const Recipe *recipe)
{
    return !recipe->guesses_logic &&
           (recipe->adds_logic || g_hash_table_size(verifier->literal_errors) == 0);
}

Verification *
verify_variant(Verifier *verifier, const Scenario *variant, const Recipe *recipe, GError **error)
{
    g_autoptr(GArray) endings = g_array_new(FALSE, FALSE, sizeof(Ending));
    Inspector inspector = {verifier, recipe, .endings = endings};
    SearchOptions options = options_for(&inspector);
    Search *search =
        search_run(verifier->scratch, variant, &verifier->run_options, &options, error);
    g_autoptr(Violation) loss = inspector.loss;
    RunOptions telling = verifier->run_options;

    if (search == NULL)
        return NULL;

    Verification *verification = g_new0(Verification, 1);

    verification->search = search;
    if (search->violations->len > 0)
        verification->failure = g_ptr_array_steal_index(search->violations, 0);
    else if (loss != NULL)
    {
        telling.inspect = loss->kind == VIOLATION_DEADLOCK;
        loss->trace = replay_with_fresh_claims(loss->scenario, NULL, verifier->scratch, &telling);
        verification->failure = g_steal_pointer(&loss);
    }
    if (verification->failure != NULL)
        verification->title = describe(verification->failure);
    else if (recipe != NULL && search_is_complete(search) && shows_meaning(verifier, recipe))
        check_meaning(&inspector, verification);
    return verification;
}

void
verification_free(Verification *verification)
{
    search_free(verification->search);
    g_clear_pointer(&verification->failure, violation_free);
    g_free(verification->title);
    g_free(verification);
}

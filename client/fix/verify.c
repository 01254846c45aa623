#include "fix/verify.h"

#include "search/variant.h"
#include "search/counterexample.h"
#include "run/schedule.h"
#include "sql/rewrite.h"
#include "sql/statement.h"

/* What a search's callbacks need. */
typedef struct Inspector
{
    Verifier *verifier;
    gboolean to_the_end;
    Violation *loss; /* the first run that lost work, as yet without a trace */
} Inspector;

/* The same whatever row lock a remedy gives the step. */
static char *
error_key(const Step *step, const char *sqlstate)
{
    g_autofree char *sql = rewrite_add_lock(step->sql.text, ROW_LOCK_UPDATE);

    return g_strconcat(sqlstate, sql, NULL);
}

static const char *
sqlstate_of(const TraceStep *step)
{
    return step->reply != NULL ? step->reply->sqlstate : NULL;
}

static void
note_own_errors(Verifier *verifier, const Scenario *variant, Order order)
{
    g_autoptr(Scenario) serial = variant_reorder(variant, order);
    g_autoptr(Trace) trace = schedule_run(verifier->scratch, serial, &verifier->run_options);

    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        if (sqlstate_of(step) != NULL)
            g_hash_table_add(verifier->own_errors, error_key(step->step, sqlstate_of(step)));
    }
}

void
verifier_init(Verifier *verifier, Scratch *scratch, const Scenario *variant,
              const RunOptions *run_options, const SearchOptions *options)
{
    gboolean claims_errors = FALSE;

    *verifier =
        (Verifier){scratch, variant_options(run_options), *options,
                   .own_errors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (guint i = 0; i < variant->steps->len; i++)
        claims_errors |= claims_any(&((const Step *) variant->steps->pdata[i])->claims);
    for (Order order = ORDER_IN_TURN; claims_errors && order <= ORDER_IN_REVERSE; order++)
        note_own_errors(verifier, variant, order);
}

void
verifier_clear(Verifier *verifier)
{
    g_clear_pointer(&verifier->own_errors, g_hash_table_unref);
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

gboolean
verifier_allows(const Verifier *verifier, const Scenario *variant, const Step *step,
                const char *sqlstate)
{
    g_autofree char *key = error_key(step, sqlstate);

    return strstr(step->allowed.sqlstates, sqlstate) != NULL ||
           g_hash_table_contains(verifier->own_errors, key) || is_handled(variant, step, sqlstate);
}

/* The first step whose error cost a transaction its work, or NULL. */
static const TraceStep *
find_loss(const Verifier *verifier, const Trace *trace)
{
    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];
        const char *sqlstate = sqlstate_of(step);

        if (sqlstate != NULL && !step->retried &&
            !(step->reply->error_kind & ERROR_AFTER_FAILURE) &&
            !verifier_allows(verifier, trace->scenario, step->step, sqlstate))
            return step;
    }
    return NULL;
}

static gboolean
inspect(const Trace *trace, gpointer data)
{
    Inspector *inspector = data;
    const TraceStep *step = inspector->loss == NULL ? find_loss(inspector->verifier, trace) : NULL;

    if (step != NULL)
    {
        const char *sqlstate = sqlstate_of(step);

        inspector->loss = g_new(Violation, 1);
        *inspector->loss = (Violation){
            step->reply->error_kind & ERROR_DEADLOCK ? VIOLATION_DEADLOCK : VIOLATION_ERROR,
            g_strdup(sqlstate), TRUE, .scenario = replay_scenario(trace, "counterexample")};
    }
    return inspector->loss == NULL || inspector->to_the_end;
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

Verification *
verify_variant(Verifier *verifier, const Scenario *variant, gboolean to_the_end, GError **error)
{
    Inspector inspector = {verifier, to_the_end, NULL};
    SearchOptions options = {.declared_too = TRUE,
                             .whole_statements = verifier->options.whole_statements,
                             .jobs = verifier->options.jobs,
                             .max_seconds = verifier->options.max_seconds,
                             .max_runs = verifier->options.max_runs,
                             .progress = verifier->options.progress != NULL ? relay_progress : NULL,
                             .data = verifier,
                             .inspect = inspect,
                             .inspect_data = &inspector};
    Search *search =
        search_run(verifier->scratch, variant, &verifier->run_options, &options, error);
    g_autoptr(Violation) loss = inspector.loss;

    if (search == NULL)
        return NULL;

    Verification *verification = g_new0(Verification, 1);

    verification->search = search;
    if (search->violations->len > 0)
        verification->failure = g_ptr_array_steal_index(search->violations, 0);
    else if (loss != NULL)
    {
        loss->trace = replay_with_fresh_claims(loss->scenario, NULL, verifier->scratch,
                                               &verifier->run_options);
        verification->failure = g_steal_pointer(&loss);
    }
    if (verification->failure != NULL)
        verification->title = describe(verification->failure);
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

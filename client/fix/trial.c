#include "fix/trial.h"

#include "search/draft.h"
#include "search/counterexample.h"
#include "run/schedule.h"
#include "sql/rewrite.h"
#include "sql/statement.h"

/* What a search's callbacks need. */
typedef struct Hearing
{
    Court *court;
    gboolean to_the_end;
    Violation *loss; /* the first run that lost work, as yet without a trace */
} Hearing;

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
note_own_errors(Court *court, const Scenario *draft, Order order)
{
    g_autoptr(Scenario) serial = draft_reorder(draft, order);
    g_autoptr(Trace) trace = schedule_run(court->scratch, serial, &court->run_options);

    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        if (sqlstate_of(step) != NULL)
            g_hash_table_add(court->own_errors, error_key(step->step, sqlstate_of(step)));
    }
}

void
court_init(Court *court, Scratch *scratch, const Scenario *draft, const RunOptions *run_options,
           const SearchOptions *options)
{
    gboolean claims_errors = FALSE;

    *court = (Court){scratch, draft_options(run_options), *options,
                     .own_errors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (guint i = 0; i < draft->steps->len; i++)
        claims_errors |= claims_any(&((const Step *) draft->steps->pdata[i])->claims);
    for (Order order = ORDER_IN_TURN; claims_errors && order <= ORDER_IN_REVERSE; order++)
        note_own_errors(court, draft, order);
}

void
court_clear(Court *court)
{
    g_clear_pointer(&court->own_errors, g_hash_table_unref);
}

/*
 * By a condition on :sqlstate right after the step, or by going back to a savepoint.
 * The latter is no cure for 40001 or 40P01: the statement's work is simply gone.
 */
static gboolean
is_handled(const Scenario *draft, const Step *step, const char *sqlstate)
{
    guint index;
    gboolean is_next = TRUE;

    if (!g_ptr_array_find(draft->steps, step, &index))
        return FALSE;
    while (++index < draft->steps->len)
    {
        const Step *later = draft->steps->pdata[index];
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
court_allows(const Court *court, const Scenario *draft, const Step *step, const char *sqlstate)
{
    g_autofree char *key = error_key(step, sqlstate);

    return strstr(step->allowed.sqlstates, sqlstate) != NULL ||
           g_hash_table_contains(court->own_errors, key) || is_handled(draft, step, sqlstate);
}

/* The first step whose error cost a transaction its work, or NULL. */
static const TraceStep *
find_loss(const Court *court, const Trace *trace)
{
    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];
        const char *sqlstate = sqlstate_of(step);

        if (sqlstate != NULL && !step->retried &&
            !g_str_equal(sqlstate, SQLSTATE_IN_FAILED_TRANSACTION) &&
            !court_allows(court, trace->scenario, step->step, sqlstate))
            return step;
    }
    return NULL;
}

static gboolean
inspect(const Trace *trace, gpointer data)
{
    Hearing *hearing = data;
    const TraceStep *step = hearing->loss == NULL ? find_loss(hearing->court, trace) : NULL;

    if (step != NULL)
    {
        const char *sqlstate = sqlstate_of(step);

        hearing->loss = g_new(Violation, 1);
        *hearing->loss = (Violation){
            g_str_equal(sqlstate, SQLSTATE_DEADLOCK) ? VIOLATION_DEADLOCK : VIOLATION_ERROR,
            g_strdup(sqlstate), TRUE, .scenario = replay_scenario(trace, "counterexample")};
    }
    return hearing->loss == NULL || hearing->to_the_end;
}

static gboolean
relay_progress(const Search *search, gpointer data)
{
    Court *court = data;

    court->stopped |= !court->options.progress(search, court->options.data);
    return !court->stopped;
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

Trial *
trial_run(Court *court, const Scenario *draft, gboolean to_the_end, GError **error)
{
    Hearing hearing = {court, to_the_end, NULL};
    SearchOptions options = {.strict = TRUE,
                             .jobs = court->options.jobs,
                             .max_seconds = court->options.max_seconds,
                             .max_runs = court->options.max_runs,
                             .progress = court->options.progress != NULL ? relay_progress : NULL,
                             .data = court,
                             .inspect = inspect,
                             .inspect_data = &hearing};
    Search *search = search_run(court->scratch, draft, &court->run_options, &options, error);
    g_autoptr(Violation) loss = hearing.loss;

    if (search == NULL)
        return NULL;

    Trial *trial = g_new0(Trial, 1);

    trial->search = search;
    if (search->violations->len > 0)
        trial->failure = g_ptr_array_steal_index(search->violations, 0);
    else if (loss != NULL)
    {
        loss->trace =
            replay_with_fresh_claims(loss->scenario, NULL, court->scratch, &court->run_options);
        trial->failure = g_steal_pointer(&loss);
    }
    if (trial->failure != NULL)
        trial->title = describe(trial->failure);
    return trial;
}

void
trial_free(Trial *trial)
{
    search_free(trial->search);
    g_clear_pointer(&trial->failure, violation_free);
    g_free(trial->title);
    g_free(trial);
}

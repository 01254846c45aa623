/*
 * A remedy starts from the failure's counterexample, and is searched.  Each further
 * counterexample adds to it, until it holds or has nothing more to add.  Recipes only
 * grow, so this ends.
 */
#include "fix/fix.h"

#include "search/variant.h"
#include "fix/caveats.h"
#include "fix/learn.h"
#include "search/counterexample.h"
#include "engine/interrupt.h"

#define GLOBAL_LOCK "everything"

typedef enum Tier
{
    TIER_ALONE,
    TIER_COMBINED, /* only if none holds alone */
    TIER_LAST_RESORT
} Tier;

typedef struct Strategy
{
    const char *kind;
    const char *title;
    Tier tier;
    gboolean row_locks;
    gboolean advisory_locks;
    gboolean retry; /* from the start; any remedy gains one if it needs it */
    Level level;
    RowLock swap_from; /* for a deadlock */
    RowLock swap_to;
} Strategy;

/* The narrowest first. */
static const Strategy strategies[] = {
    {"row-lock", "Lock the rows as they are read", .row_locks = TRUE},
    {"weaker-lock", "Take a row lock that foreign keys can pass", .swap_from = ROW_LOCK_UPDATE,
     .swap_to = ROW_LOCK_NO_KEY_UPDATE},
    {"stronger-lock", "Take the row lock that the write will need", .swap_from = ROW_LOCK_SHARE,
     .swap_to = ROW_LOCK_UPDATE},
    {"advisory-lock", "Take an advisory lock first", .advisory_locks = TRUE},
    {"retry", "Retry after 40001 and 40P01", .retry = TRUE},
    {"repeatable-read", "Run at REPEATABLE READ", .level = LEVEL_REPEATABLE_READ},
    {"serializable", "Run at SERIALIZABLE", .level = LEVEL_SERIALIZABLE},
    {"row-lock+advisory-lock", "Take an advisory lock, and lock the rows as they are read",
     TIER_COMBINED, .row_locks = TRUE, .advisory_locks = TRUE},
    {"row-lock+serializable", "Lock the rows as they are read, at SERIALIZABLE", TIER_COMBINED,
     .row_locks = TRUE, .level = LEVEL_SERIALIZABLE},
    {"advisory-lock+serializable", "Take an advisory lock first, at SERIALIZABLE", TIER_COMBINED,
     .advisory_locks = TRUE, .level = LEVEL_SERIALIZABLE},
    {"global-lock", "Run one at a time, under one global lock", .tier = TIER_LAST_RESORT},
};

typedef struct Fixer
{
    Fix *fix;
    Verifier *verifier;
    gboolean budgeted; /* by the caller */
    gboolean held;     /* some remedy has */
} Fixer;

static void
remedy_free(gpointer data)
{
    Remedy *remedy = data;

    g_free(remedy->title);
    g_free(remedy->reason);
    g_clear_pointer(&remedy->changes, g_ptr_array_unref);
    g_clear_pointer(&remedy->scenario, scenario_free);
    g_free(remedy);
}

/* Would it raise some transaction of the counterexample, and lower none? */
static gboolean
is_higher(Level level, const Trace *trace)
{
    const GPtrArray *transactions = trace->recording->transactions;
    gboolean raises = FALSE;

    for (guint i = 0; i < transactions->len; i++)
    {
        const char *name = ((const Transaction *) transactions->pdata[i])->isolation;
        Level used;

        raises |= name != NULL && level_parse(name, &used, NULL) && used < level;
    }
    return raises && trace_level(trace) <= level;
}

static gboolean
changes_any_sql(const Recipe *recipe)
{
    gboolean changes = FALSE;

    for (guint i = 0; i < recipe->variant->steps->len; i++)
    {
        g_autofree char *sql = recipe_sql(recipe, i);

        changes |= !g_str_equal(sql, ((const Step *) recipe->variant->steps->pdata[i])->sql.text);
    }
    return changes;
}

/* Returns FALSE if some means of the strategy has nothing to work on. */
static gboolean
start_recipe(Recipe *recipe, const Strategy *strategy, const Violation *failure)
{
    recipe->early_locks = MAX(trace_level(failure->trace), strategy->level) > LEVEL_READ_COMMITTED;
    if ((strategy->advisory_locks && !learn_advisory_lock(recipe, failure)) ||
        (strategy->row_locks && !learn_row_locks(recipe, failure)) ||
        (strategy->retry && !learn_retry(recipe, failure)))
        return FALSE;
    for (guint i = 0; strategy->tier == TIER_LAST_RESORT && i < recipe->variant->steps->len; i++)
        bits_add(&recipe_advisory_lock(recipe, GLOBAL_LOCK)->steps, i);
    recipe->swap_from = strategy->swap_from;
    recipe->swap_to = strategy->swap_to;
    recipe->level = strategy->level;
    if (strategy->level != LEVEL_UNSET)
        return is_higher(strategy->level, failure->trace) && learn_retry(recipe, NULL);
    return strategy->swap_from == ROW_LOCK_NONE ||
           (failure->kind == VIOLATION_DEADLOCK && changes_any_sql(recipe));
}

static gboolean
refine_recipe(Recipe *recipe, const Strategy *strategy, const Violation *failure)
{
    return learn_no_barriers(recipe, failure) ||
           (strategy->row_locks && learn_row_locks(recipe, failure)) ||
           (strategy->advisory_locks && learn_advisory_lock(recipe, failure)) ||
           learn_early_locks(recipe) || learn_retry(recipe, failure) ||
           learn_whole_sessions(recipe);
}

/* Does the run show each error that the variant claims and may still meet? */
static gboolean
keeps_claims(const Verifier *verifier, const Scenario *variant, const Scenario *fresh)
{
    for (guint i = 0; i < variant->steps->len; i++)
    {
        const Step *step = variant->steps->pdata[i];
        const char *sqlstate = step->claims.sqlstate;
        gboolean kept = *sqlstate == '\0' || !verifier_allows(verifier, variant, step, sqlstate);

        for (guint j = 0; !kept && j < fresh->steps->len; j++)
        {
            const Step *other = fresh->steps->pdata[j];

            kept = g_str_equal(other->sql.text, step->sql.text) &&
                   g_str_equal(other->claims.sqlstate, sqlstate);
        }
        if (!kept)
            return FALSE;
    }
    return TRUE;
}

/*
 * Gives the scenario claims that "isolate run" will find true each time, in the
 * written order if that allows it.  One session after the other leaves no race.
 */
static void
claim_afresh(const Verifier *verifier, Remedy *remedy)
{
    Scenario *best = NULL;
    int best_merit = -1;
    RunOptions options = verifier->run_options;

    options.wanted = WANT_VERDICT;
    for (Order order = ORDER_WRITTEN; order <= ORDER_IN_REVERSE && best_merit < 3; order++)
    {
        g_autoptr(Scenario) scenario = variant_reorder(remedy->scenario, order);
        g_autoptr(Trace) trace =
            replay_with_fresh_claims(scenario, NULL, verifier->scratch, &options);
        int merit =
            trace_status(trace) != STATUS_PASSED
                ? -1
                : 2 * !trace_has_race(trace) + keeps_claims(verifier, remedy->scenario, scenario);

        /* The other orders lack the barriers. */
        if (merit > best_merit &&
            (order == ORDER_WRITTEN || !variant_has_barriers(remedy->scenario)))
        {
            g_clear_pointer(&trace, trace_free);
            g_clear_pointer(&best, scenario_free);
            best = g_steal_pointer(&scenario);
            best_merit = merit;
        }
    }
    if (best == NULL)
    {
        remedy->verdict = REMEDY_UNDECIDED;
        remedy->reason = g_strdup("it did not pass on a fresh schema");
        return;
    }
    best->description = g_steal_pointer(&remedy->scenario->description);
    scenario_free(remedy->scenario);
    remedy->scenario = best;
}

static Remedy *
remedy_new(const Recipe *recipe, const Strategy *strategy)
{
    Remedy *remedy = g_new0(Remedy, 1);

    remedy->kind = strategy->kind;
    remedy->last_resort = strategy->tier == TIER_LAST_RESORT;
    remedy->title = g_strconcat(
        strategy->title,
        recipe->whole_sessions && recipe->advisory_locks->len > 0 ? ", for the whole session" : "",
        recipe->retries > 0 && !strategy->retry ? ", and retry" : "", NULL);
    remedy->scenario = recipe_apply(recipe, &remedy->changes);
    g_free(remedy->scenario->name);
    remedy->scenario->name = g_strdup_printf("%s (%s)", recipe->variant->name, strategy->kind);
    remedy->scenario->description = g_strconcat(remedy->title, ".", NULL);
    return remedy;
}

static void
judge(Fix *fix, Remedy *remedy, const Verification *verification, const GError *error)
{
    if (verification == NULL)
    {
        remedy->verdict = error->code == STATUS_BAD_INPUT ? REMEDY_FAILS : REMEDY_UNDECIDED;
        remedy->reason = g_strdup(error->message);
        return;
    }

    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    gboolean notes_fail = search_tell_notes(verification->search, notes);

    remedy->orders = verification->search->orders;
    remedy->runs = verification->search->runs;
    remedy->price = verification->search->price;
    if (verification->failure != NULL)
    {
        remedy->verdict = REMEDY_FAILS;
        remedy->reason = g_strdup(verification->title);
    }
    else if (notes_fail)
    {
        g_autofree char *all = names_join(notes, "; ");

        remedy->verdict = REMEDY_FAILS;
        remedy->reason = g_strconcat(all, ", and --strict allows none", NULL);
    }
    else if (!search_is_complete(verification->search))
    {
        remedy->verdict = REMEDY_UNDECIDED;
        remedy->reason = names_join(verification->search->limits, "; ");
    }
    for (guint i = 0; remedy->verdict == REMEDY_HOLDS && i < notes->len; i++)
        g_ptr_array_add(fix->caveats, g_strdup_printf("with \"%s\", %s", remedy->title,
                                                      (char *) notes->pdata[i]));
}

static void
try_strategy(Fixer *fixer, const Strategy *strategy)
{
    g_auto(Recipe) recipe;

    recipe_init(&recipe, fixer->fix->variant);
    for (gboolean goes_on = start_recipe(&recipe, strategy, fixer->fix->failure); goes_on;)
    {
        Remedy *remedy = remedy_new(&recipe, strategy);
        g_autoptr(GError) error = NULL;
        g_autoptr(Verification) verification =
            verify_variant(fixer->verifier, remedy->scenario, FALSE, &error);

        judge(fixer->fix, remedy, verification, error);
        goes_on = verification != NULL && verification->failure != NULL &&
                  !fixer->verifier->stopped &&
                  refine_recipe(&recipe, strategy, verification->failure);
        fixer->held |= remedy->verdict == REMEDY_HOLDS;
        if (remedy->verdict == REMEDY_HOLDS && fixer->fix->incurable->len > 0)
        {
            remedy->verdict = REMEDY_PARTIAL;
            remedy->reason = g_strdup(fixer->fix->incurable->pdata[0]);
        }
        if (remedy->verdict == REMEDY_HOLDS)
            claim_afresh(fixer->verifier, remedy);
        if (goes_on)
            remedy_free(remedy);
        else
            g_ptr_array_add(remedy->verdict == REMEDY_HOLDS ? fixer->fix->remedies
                                                            : fixer->fix->rejected,
                            remedy);
    }
}

static gboolean
try_strategies(Fixer *fixer, GError **error)
{
    gboolean held_alone = FALSE;

    for (gsize i = 0; i < G_N_ELEMENTS(strategies) && !fixer->verifier->stopped; i++)
    {
        if (strategies[i].tier != TIER_COMBINED || !held_alone)
            try_strategy(fixer, &strategies[i]);
        if (strategies[i].tier == TIER_ALONE)
            held_alone = fixer->held;
        if (fixer->fix->remedies->len > 0 && !fixer->budgeted)
            fixer->verifier->options.max_runs =
                FIX_ALTERNATIVE_STEPS / fixer->fix->variant->steps->len;
        if (!interrupt_check(error))
            return FALSE;
    }
    if (fixer->verifier->stopped)
        g_ptr_array_add(fixer->fix->limits, g_strdup("it was stopped"));
    return TRUE;
}

static Fix *
fix_new(const Scenario *scenario, const RunOptions *options)
{
    Fix *fix = g_new(Fix, 1);

    *fix = (Fix){scenario,
                 variant_new(scenario, NULL, options),
                 .limits = g_ptr_array_new_with_free_func(g_free),
                 .remedies = g_ptr_array_new_with_free_func(remedy_free),
                 .rejected = g_ptr_array_new_with_free_func(remedy_free),
                 .incurable = g_ptr_array_new_with_free_func(g_free),
                 .caveats = g_ptr_array_new_with_free_func(g_free)};
    return fix;
}

/* One found earlier stays if there is none now. */
static gboolean
find_failure(Fix *fix, Verifier *verifier, gboolean *found, GError **error)
{
    g_autoptr(Verification) verification = verify_variant(verifier, fix->variant, TRUE, error);

    if (verification == NULL)
        return FALSE;
    fix->server_major = verification->search->server_major;
    *found = verification->failure != NULL;
    if (!*found)
        fix->notes_fail = search_tell_notes(verification->search, fix->caveats);
    else
    {
        g_clear_pointer(&fix->failure, violation_free);
        g_free(fix->title);
        fix->failure = g_steal_pointer(&verification->failure);
        fix->title = g_steal_pointer(&verification->title);
    }
    for (guint i = 0; !*found && i < verification->search->limits->len; i++)
        g_ptr_array_add(fix->limits, g_strdup(verification->search->limits->pdata[i]));
    return TRUE;
}

Fix *
fix_run(Scratch *scratch, const Scenario *scenario, const RunOptions *run_options,
        const SearchOptions *options, GError **error)
{
    g_autoptr(Fix) fix = fix_new(scenario, run_options);
    g_auto(Verifier) verifier;
    gboolean budgeted = options->max_seconds != 0 || options->max_runs != 0;
    gboolean curable;

    verifier_init(&verifier, scratch, fix->variant, run_options, options);
    if (!budgeted)
        verifier.options.max_seconds = FIX_DEFAULT_SECONDS;
    caveats_commit_work(fix, &verifier, fix->variant);
    if (!find_failure(fix, &verifier, &curable, error))
        return NULL;
    curable = curable && caveats_set_aside(fix, &verifier, fix->variant);
    if (curable && fix->incurable->len > 0 && !find_failure(fix, &verifier, &curable, error))
        return NULL;
    if (curable && !try_strategies(&(Fixer){fix, &verifier, budgeted, FALSE}, error))
        return NULL;
    if (curable || fix->failure == NULL)
        caveats_add(fix, &verifier, fix->variant);
    return g_steal_pointer(&fix);
}

gboolean
fix_is_complete(const Fix *fix)
{
    for (guint i = 0; i < fix->rejected->len; i++)
        if (((const Remedy *) fix->rejected->pdata[i])->verdict == REMEDY_UNDECIDED)
            return FALSE;
    return fix->limits->len == 0;
}

Status
fix_status(const Fix *fix)
{
    if (fix->remedies->len > 0)
        return STATUS_PASSED;
    if (fix->notes_fail)
        return STATUS_FAILED;
    if (!fix_is_complete(fix) && fix->incurable->len == 0)
        return STATUS_NO_VERDICT;
    return fix->failure != NULL ? STATUS_FAILED : STATUS_PASSED;
}

void
fix_free(Fix *fix)
{
    g_clear_pointer(&fix->failure, violation_free);
    g_free(fix->title);
    g_ptr_array_unref(fix->limits);
    g_ptr_array_unref(fix->remedies);
    g_ptr_array_unref(fix->rejected);
    g_ptr_array_unref(fix->caveats);
    g_ptr_array_unref(fix->incurable);
    scenario_free(fix->variant);
    g_free(fix);
}

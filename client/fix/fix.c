/*
 * A search finds a failure, and its counterexample is the evidence.  Each deriver makes recipes
 * of that, and they are proved in the order in which a reviewer would want them.  Of each kind,
 * the best that holds is kept.
 */
#include "fix/fix.h"

#include "engine/interrupt.h"
#include "fix/caveats.h"
#include "fix/proof.h"
#include "search/variant.h"

typedef struct Candidate
{
    Recipe *recipe;
    Deriver deriver;
    const Evidence *evidence;
} Candidate;

typedef struct Fixer
{
    Fix *fix;
    Verifier *verifier;
    gboolean budgeted; /* by the caller */
    guint wanted;
    GPtrArray *set_aside; /* the titles of the invariants that break with no race */
    GArray *candidates;
} Fixer;

/* A deadlock that is retried still costs a second each time, so it outweighs all else. */
static int
standing(Rank rank, guint deadlocks)
{
    return (int) rank + (deadlocks > 0 || rank == RANK_LAST_RESORT ? RANK_LAST_RESORT : 0);
}

static int
standing_of(const Remedy *remedy)
{
    return standing(remedy->rank, remedy->price.deadlocks);
}

static int
by_standing(gconstpointer a, gconstpointer b)
{
    return standing_of(*(Remedy *const *) a) - standing_of(*(Remedy *const *) b);
}

static int
by_rank(gconstpointer a, gconstpointer b)
{
    return (int) ((const Candidate *) a)->recipe->rank -
           (int) ((const Candidate *) b)->recipe->rank;
}

static gboolean
removes_race(const Remedy *remedy)
{
    return remedy->verdict == REMEDY_HOLDS || remedy->verdict == REMEDY_PARTIAL;
}

/* Of those that remove the race and stand at least as well as the rank, all or those of a kind. */
static guint
count_as_good(const GPtrArray *remedies, Rank rank, const char *kind)
{
    guint count = 0;

    ptr_array_foreach(const Remedy, remedy, remedies)
        count += removes_race(remedy) && standing_of(remedy) <= standing(rank, 0) &&
                 (kind == NULL || g_str_equal(kind, remedy->kind));
    return count;
}

static gboolean
is_better(const Remedy *a, const Remedy *b)
{
    static const int merits[] = {
        [REMEDY_HOLDS] = 3, [REMEDY_PARTIAL] = 2, [REMEDY_UNDECIDED] = 1, [REMEDY_FAILS] = 0};

    return a->verdict != b->verdict ? merits[a->verdict] > merits[b->verdict]
                                    : removes_race(a) && standing_of(a) < standing_of(b);
}

static void
keep_best(Fix *fix, Remedy *remedy)
{
    GPtrArray *lists[] = {fix->rejected, fix->remedies};

    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        for (guint j = lists[i]->len; j-- > 0;)
        {
            const Remedy *other = lists[i]->pdata[j];

            if (!g_str_equal(other->kind, remedy->kind))
                continue;
            if (!is_better(remedy, other))
            {
                remedy_free(remedy);
                return;
            }
            g_ptr_array_remove_index(lists[i], j);
        }
    g_ptr_array_add(lists[remedy->verdict == REMEDY_HOLDS], remedy);
}

static gboolean
has_remedy(const Fix *fix, const char *kind)
{
    ptr_array_foreach(const Remedy, remedy, fix->remedies)
        if (kind == NULL || g_str_equal(remedy->kind, kind))
            return TRUE;
    return FALSE;
}

/* It adds nothing to one that holds, and tends to need the longest search, so it is not "best". */
static gboolean
is_spare(const Fix *fix, const Recipe *recipe)
{
    if (recipe->rank == RANK_LAST_RESORT)
        return has_remedy(fix, NULL);
    return recipe->level == LEVEL_SERIALIZABLE && has_remedy(fix, "repeatable-read");
}

static gboolean
is_worth_trying(const Fix *fix, const Recipe *recipe)
{
    /* No higher level ends a deadlock, so there it is the last thing to try. */
    if (recipe->level > LEVEL_READ_COMMITTED && fix->failure->kind == VIOLATION_DEADLOCK &&
        has_remedy(fix, NULL))
        return FALSE;

    const char *kind = recipe->rank == RANK_COMBINED ? NULL : recipe->kind;
    Rank rank = recipe->rank == RANK_COMBINED ? RANK_LAST_RESORT : recipe->rank;

    return count_as_good(fix->remedies, rank, kind) == 0 &&
           (recipe->adds_logic || count_as_good(fix->rejected, rank, kind) == 0);
}

/* Retried deadlocks make the longest searches, so a plain retry may be the only one let off. */
static gboolean
try_each(Fixer *fixer, gboolean refuses_deadlocks, GError **error)
{
    Fix *fix = fixer->fix;
    Verifier *verifier = fixer->verifier;

    array_foreach(const Candidate, candidate, fixer->candidates)
    {
        if (verifier->stopped || !is_worth_trying(fix, candidate->recipe))
            continue;
        if (fixer->wanted > 0 &&
            (is_spare(fix, candidate->recipe) ||
             count_as_good(fix->remedies, candidate->recipe->rank, NULL) >= fixer->wanted))
        {
            fix->has_more = TRUE;
            continue;
        }
        verifier->refuses_deadlocks = refuses_deadlocks && candidate->recipe->rank != RANK_RETRY;

        Remedy *remedy = proof_find(verifier, candidate->recipe, candidate->deriver,
                                    candidate->evidence, fixer->set_aside);

        if (remedy->verdict == REMEDY_HOLDS && !remedy->adds_logic && fix->incurable->len > 0)
        {
            remedy->verdict = REMEDY_PARTIAL;
            remedy->reason = g_strdup(fix->incurable->pdata[0]);
        }
        keep_best(fix, remedy);
        if (fix->remedies->len > 0 && !fixer->budgeted)
            verifier->options.max_runs = FIX_ALTERNATIVE_STEPS / fix->variant->steps->len;
        if (!interrupt_check(error))
            return FALSE;
    }
    return TRUE;
}

/* One that can deadlock is among the best only if there is nothing else but the last resort. */
static gboolean
try_candidates(Fixer *fixer, GError **error)
{
    Fix *fix = fixer->fix;
    gboolean is_short = fixer->wanted > 0;

    g_array_sort(fixer->candidates, by_rank);
    if (!try_each(fixer, is_short, error))
        return FALSE;
    if (is_short && fix->incurable->len == 0 &&
        fix->remedies->len == (guint) has_remedy(fix, "global-lock"))
    {
        g_ptr_array_set_size(fix->rejected, 0);
        if (!try_each(fixer, FALSE, error))
            return FALSE;
    }
    g_ptr_array_sort(fix->remedies, by_standing);
    ptr_array_foreach(const Remedy, remedy, fix->remedies)
        ptr_array_foreach(const char, note, remedy->notes)
            g_ptr_array_add(fix->caveats, g_strdup_printf("with \"%s\", %s", remedy->title, note));
    if (fixer->verifier->stopped)
        g_ptr_array_add(fix->limits, g_strdup("it was stopped"));
    return TRUE;
}

static void
candidate_clear(gpointer candidate)
{
    recipe_free(((Candidate *) candidate)->recipe);
}

static void
add_candidates(Fixer *fixer, Subject *subject, const Evidence *evidence, gboolean with_logic)
{
    const Deriver *list = subject->scratch->engine->remedy != NULL ? derivers : plain_derivers;

    for (const Deriver *deriver = list; evidence != NULL && *deriver != NULL; deriver++)
    {
        g_autoptr(GPtrArray) recipes = derive(*deriver, subject, evidence, FALSE);

        for (guint i = 0; i < recipes->len;)
            if (((const Recipe *) recipes->pdata[i])->adds_logic == with_logic)
                g_array_append_vals(
                    fixer->candidates,
                    &(Candidate){g_ptr_array_steal_index(recipes, i), *deriver, evidence}, 1);
            else
                i++;
    }
}

/* New logic may cure the first failure, whatever it is.  A lock cures only a race. */
static gboolean
find_remedies(Fixer *fixer, Subject *subject, const Violation *first, const Violation *race,
              GError **error)
{
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));

    if (race != NULL && race != first)
        g_ptr_array_add(subject->traces, race->trace);
    g_ptr_array_add(subject->traces, first->trace);
    for (guint i = 0; i < SERIAL_RUNS; i++)
        g_ptr_array_add(subject->traces, fixer->verifier->serial[i]);

    g_autoptr(Evidence) of_race = race != NULL ? evidence_new(subject, race) : NULL;
    g_autoptr(Evidence) of_all = evidence_new(subject, race != NULL ? race : first);

    if (race != NULL && race != first)
        evidence_add(of_all, subject, first, subject->variant, NULL);
    fixer->candidates = candidates;
    fixer->verifier->options.allow_gaps = of_all->kind == VIOLATION_DEADLOCK;
    g_array_set_clear_func(candidates, candidate_clear);
    add_candidates(fixer, subject, of_all, TRUE);
    add_candidates(fixer, subject, of_race, FALSE);
    return try_candidates(fixer, error);
}

static Fix *
fix_new(const Scenario *scenario, const RunOptions *options)
{
    Fix *fix = g_new(Fix, 1);

    *fix = (Fix){scenario,
                 variant_new(scenario, NULL, options),
                 .limits = g_ptr_array_new_with_free_func(g_free),
                 .remedies = g_ptr_array_new_with_free_func((GDestroyNotify) remedy_free),
                 .rejected = g_ptr_array_new_with_free_func((GDestroyNotify) remedy_free),
                 .incurable = g_ptr_array_new_with_free_func(g_free),
                 .caveats = g_ptr_array_new_with_free_func(g_free)};
    return fix;
}

/* If it finds none, the fix keeps the one that it has. */
static gboolean
find_failure(Fixer *fixer, Violation **earlier, GError **error)
{
    Fix *fix = fixer->fix;
    g_autoptr(Scenario) scenario = variant_reorder(fix->variant, ORDER_WRITTEN);

    proof_drop_invariants(scenario, fixer->set_aside);

    g_autoptr(Verification) verification = verify_variant(fixer->verifier, scenario, NULL, error);

    if (verification == NULL)
        return FALSE;
    fix->product = verification->search->product;
    if (verification->failure == NULL)
    {
        fix->notes_fail = search_tell_notes(verification->search, fix->caveats);
        ptr_array_foreach(const char, limit, verification->search->limits)
            g_ptr_array_add(fix->limits, g_strdup(limit));
        return TRUE;
    }
    g_free(fix->title);
    *earlier = fix->failure;
    fix->failure = g_steal_pointer(&verification->failure);
    fix->title = g_steal_pointer(&verification->title);
    return TRUE;
}

static gboolean
cure(Fixer *fixer, const Violation *first, GError **error)
{
    Fix *fix = fixer->fix;
    g_autoptr(Violation) earlier = NULL;
    g_auto(Subject) subject;

    subject_init(&subject, fixer->verifier->scratch, fix->variant, fix->original->serial_outcomes);

    gboolean may_be_race = caveats_set_aside(fix, fixer->verifier, fixer->set_aside);

    if (may_be_race && fix->incurable->len > 0 && !find_failure(fixer, &earlier, error))
        return FALSE;
    may_be_race &= fix->incurable->len == 0 || earlier != NULL;
    return find_remedies(fixer, &subject, first, may_be_race ? fix->failure : NULL, error);
}

Fix *
fix_run(Scratch *scratch, const Scenario *scenario, const RunOptions *run_options,
        const SearchOptions *options, guint wanted, GError **error)
{
    g_autoptr(Fix) fix = fix_new(scenario, run_options);
    g_autoptr(GPtrArray) set_aside = g_ptr_array_new_with_free_func(g_free);
    g_auto(Verifier) verifier;
    Fixer fixer = {fix, &verifier, options->max_seconds != 0 || options->max_runs != 0, wanted,
                   .set_aside = set_aside};
    Violation *none;

    caveats_drop_introspection(fix, scratch);
    verifier_init(&verifier, scratch, fix->variant, run_options, options);
    if (!fixer.budgeted)
        verifier.options.max_seconds = FIX_DEFAULT_SECONDS;
    if (caveats_commit_work(fix, &verifier, fix->variant) ||
        g_hash_table_size(verifier.literal_errors) > 0)
        verifier_run_serially(&verifier);
    if (!find_failure(&fixer, &none, error) ||
        (fix->failure != NULL && !cure(&fixer, fix->failure, error)))
        return NULL;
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

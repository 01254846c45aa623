/*
 * A recipe is searched.  Each counterexample adds to its evidence, and it is derived anew, until
 * it holds or comes out the same.  Evidence only grows, so this ends.
 */
#include "fix/proof.h"

#include "scenario/yaml_writer.h"
#include "search/counterexample.h"
#include "search/variant.h"

void
remedy_free(Remedy *remedy)
{
    g_free(remedy->title);
    g_free(remedy->reason);
    g_ptr_array_unref(remedy->assumptions);
    g_ptr_array_unref(remedy->notes);
    g_ptr_array_unref(remedy->changes);
    scenario_free(remedy->scenario);
    g_free(remedy);
}

static gboolean
passes(const Verifier *verifier, const Trace *trace)
{
    array_foreach(const Problem, problem, trace->problems)
        if (problem->status != STATUS_PASSED &&
            (problem->status != STATUS_NO_VERDICT || !verifier->options.allow_gaps))
            return FALSE;
    return trace->error == NULL;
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
            !passes(verifier, trace)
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

void
proof_drop_invariants(Scenario *scenario, const GPtrArray *titles)
{
    for (guint i = scenario->invariants->len; i-- > 0;)
    {
        g_autofree char *title = invariant_title(scenario->invariants->pdata[i]);

        if (g_ptr_array_find_with_equal_func((GPtrArray *) titles, title, g_str_equal, NULL))
            g_ptr_array_remove_index(scenario->invariants, i);
    }
}

/* Literals stay as they are under a lock, so only new logic can lead to the real outcomes. */
static void
require_outcomes(Scenario *scenario, Subject *subject)
{
    const char *any = NULL;

    ptr_array_foreach(const char, outcome, subject->outcomes)
        any = subject_join(
            subject, any, " OR ",
            subject_text(subject, token_ends_in_comment(outcome) ? "(%s\n)" : "(%s)", outcome));
    if (any != NULL)
        scenario_add_invariant(scenario, INVARIANT_EVENTUALLY,
                               subject_text(subject, "SELECT %s", any), 0)
            ->name = g_strdup("the tables end as in a serial order of the real requests");
}

static Remedy *
remedy_new(const Recipe *recipe, GHashTable *origins, const GPtrArray *set_aside)
{
    Remedy *remedy = g_new(Remedy, 1);

    *remedy = (Remedy){recipe->kind,
                       g_strdup(recipe->title),
                       recipe->rank,
                       recipe->adds_logic,
                       .assumptions = g_ptr_array_new_with_free_func(g_free),
                       .notes = g_ptr_array_new_with_free_func(g_free),
                       .changes = changes_new()};
    ptr_array_foreach(const char, clause, recipe->assumptions)
        g_ptr_array_add(remedy->assumptions, g_strdup(clause));
    remedy->scenario = recipe_apply(recipe, remedy->changes, origins);
    if (recipe->adds_logic)
        require_outcomes(remedy->scenario, recipe->subject);
    else
        proof_drop_invariants(remedy->scenario, set_aside);
    g_free(remedy->scenario->name);
    remedy->scenario->name =
        g_strdup_printf("%s (%s)", recipe->subject->variant->name, recipe->kind);
    remedy->scenario->description = g_strconcat(remedy->title, ".", NULL);
    return remedy;
}

static void
judge(const Verifier *verifier, Remedy *remedy, const Verification *verification,
      const GError *error)
{
    if (verification == NULL)
    {
        remedy->verdict = error->code == STATUS_BAD_INPUT ? REMEDY_FAILS : REMEDY_UNDECIDED;
        remedy->reason = g_strdup(error->message);
        return;
    }

    gboolean notes_fail = search_tell_notes(verification->search, remedy->notes);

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
        g_autofree char *all = names_join(remedy->notes, "; ");

        remedy->verdict = REMEDY_FAILS;
        remedy->reason = g_strconcat(all, ", and --strict allows none", NULL);
    }
    else if (!search_is_complete(verification->search))
    {
        remedy->verdict = REMEDY_UNDECIDED;
        remedy->reason = names_join(verification->search->limits, "; ");
    }
    else if (verification->differs != NULL && !verifier->has_all_endings)
    {
        remedy->verdict = REMEDY_UNDECIDED;
        remedy->reason = g_strdup("the search of the original's serial orders was cut short");
    }
    else if (verification->differs != NULL)
    {
        remedy->verdict = REMEDY_FAILS;
        remedy->reason = g_strdup_printf("it leaves the %s as no serial order of the original does",
                                         verification->differs);
    }
}

/* A recipe, and what it was last derived from. */
typedef struct Draft
{
    const Recipe *recipe;
    Recipe *own; /* the same, unless that is the caller's */
    Deriver deriver;
    Evidence *evidence;
    gboolean retries;
} Draft;

static char *
spell_recipe(const Recipe *recipe)
{
    g_autoptr(GPtrArray) changes = changes_new();
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
    g_autoptr(Scenario) scenario = recipe_apply(recipe, changes, origins);

    return yaml_writer_write(scenario);
}

/* Says whether the recipe came out differently. */
static gboolean
derive_anew(Draft *draft)
{
    g_autoptr(GPtrArray) recipes =
        derive(draft->deriver, draft->recipe->subject, draft->evidence, draft->retries);
    g_autofree char *before = spell_recipe(draft->recipe);

    ptr_array_foreach(const Recipe, recipe, recipes)
    {
        if (!g_str_equal(recipe->id, draft->recipe->id))
            continue;

        g_autofree char *after = spell_recipe(recipe);

        if (g_str_equal(before, after))
            return FALSE;
        g_clear_pointer(&draft->own, recipe_free);
        draft->recipe = draft->own = g_ptr_array_steal_index(recipes, recipe_index);
        return TRUE;
    }
    return FALSE;
}

static gboolean
widen(Draft *draft, guint width)
{
    if (!draft->recipe->widens || draft->evidence->width >= width)
        return FALSE;
    draft->evidence->width = width;
    return derive_anew(draft);
}

/* The cheapest change that makes a difference. */
static gboolean
mend(Draft *draft)
{
    if (derive_anew(draft) || widen(draft, 1))
        return TRUE;
    if (draft->evidence->has_transient && !draft->retries)
    {
        draft->retries = TRUE;
        if (derive_anew(draft))
            return TRUE;
    }
    return widen(draft, EVIDENCE_MAX_WIDTH);
}

Remedy *
proof_find(Verifier *verifier, const Recipe *recipe, Deriver deriver, const Evidence *evidence,
           const GPtrArray *set_aside)
{
    g_autoptr(Evidence) own = evidence_copy(evidence);
    Draft draft = {recipe, NULL, deriver, own, FALSE};
    Remedy *remedy = NULL;

    for (gboolean goes_on = TRUE; goes_on;)
    {
        g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
        g_autoptr(GError) error = NULL;

        g_clear_pointer(&remedy, remedy_free);
        remedy = remedy_new(draft.recipe, origins, set_aside);
        verifier->origins = origins;

        g_autoptr(Verification) verification =
            verify_variant(verifier, remedy->scenario, draft.recipe, &error);

        judge(verifier, remedy, verification, error);
        if (draft.recipe->turns_away)
            g_ptr_array_set_size(remedy->notes, 0);
        if (remedy->verdict == REMEDY_HOLDS)
            claim_afresh(verifier, remedy);
        verifier->origins = NULL;
        goes_on = verification != NULL && verification->failure != NULL && !verifier->stopped;
        own->has_transient = FALSE;
        if (goes_on)
            evidence_add(own, recipe->subject, verification->failure, remedy->scenario, origins);
        goes_on = goes_on && mend(&draft);
    }
    g_clear_pointer(&draft.own, recipe_free);
    return remedy;
}

/*
 * The list of derivers, and those that are short.
 */
#include "fix/derive.h"

/* What an application would allow, however few its rivals. */
#define LEAST_RETRIES 3

/* The server would cut a longer one. */
#define MAX_NAME_BYTES 63

Recipe *
derive_add(GPtrArray *recipes, Subject *subject, const char *kind, Rank rank, const char *title)
{
    g_ptr_array_add(recipes, recipe_new(subject, kind, rank, title));
    return recipes->pdata[recipes->len - 1];
}

const char *
derive_name(Subject *subject, const char *stem, const char *suffix)
{
    g_autofree char *name = g_strcanon(g_ascii_strdown(stem, -1), G_CSET_a_2_z G_CSET_DIGITS, '_');

    return subject_text(subject, "%s%.*s_%s", g_ascii_isdigit(*name) ? "_" : "",
                        MAX_NAME_BYTES - (int) strlen(suffix) - 2, name, suffix);
}

/* A transaction can lose to each of the others in turn. */
static void
add_retries(Recipe *recipe)
{
    int rivals = (int) recipe->subject->spans[SPAN_TRANSACTION]->len - 1;

    recipe->retries = CLAMP(rivals, LEAST_RETRIES, SCENARIO_MAX_RETRIES);
}

static DERIVER(derive_retry)
{
    if (evidence->has_transient)
        add_retries(derive_add(recipes, subject, "retry", RANK_RETRY,
                               subject->scratch->engine->remedy != NULL
                                   ? "Retry after 40001 and 40P01"
                                   : "Retry after 40001"));
}

/* Would it raise some transaction of the counterexample, and lower none? */
static gboolean
is_higher(Level level, const Evidence *evidence)
{
    return evidence->least_level < level && evidence->level <= level;
}

/* A level protects only what is in one transaction. */
static void
add_level(Recipe *recipe, const Evidence *evidence, Level level)
{
    recipe->level = level;
    add_retries(recipe);
    array_foreach(const StaleRead, read, evidence->stale_reads)
        recipe_enclose(recipe, read->step, &evidence->steps);
}

static DERIVER(derive_levels)
{
    if (is_higher(LEVEL_REPEATABLE_READ, evidence))
        add_level(derive_add(recipes, subject, "repeatable-read", RANK_LEVEL,
                             "Run at REPEATABLE READ, and retry"),
                  evidence, LEVEL_REPEATABLE_READ);
    if (is_higher(LEVEL_SERIALIZABLE, evidence))
        add_level(derive_add(recipes, subject, "serializable", RANK_LEVEL,
                             "Run at SERIALIZABLE, and retry"),
                  evidence, LEVEL_SERIALIZABLE);
}

static DERIVER(derive_combinations)
{
    const char *table = evidence->tables->len > 0 ? evidence->tables->pdata[0] : NULL;
    gboolean can_raise = is_higher(LEVEL_SERIALIZABLE, evidence);
    Recipe *recipe;

    if (table != NULL && evidence->stale_reads->len > 0)
    {
        recipe = derive_add(recipes, subject, "row-lock+advisory-lock", RANK_COMBINED,
                            "Take an advisory lock, and lock the rows as they are read");
        add_advisory_lock(recipe, evidence, table);
        add_row_locks(recipe, evidence);
    }
    if (can_raise && evidence->stale_reads->len > 0)
    {
        recipe = derive_add(recipes, subject, "row-lock+serializable", RANK_COMBINED,
                            "Lock the rows as they are read, at SERIALIZABLE, and retry");
        add_row_locks(recipe, evidence);
        add_level(recipe, evidence, LEVEL_SERIALIZABLE);
    }
    if (can_raise && table != NULL)
    {
        recipe = derive_add(recipes, subject, "advisory-lock+serializable", RANK_COMBINED,
                            "Take an advisory lock first, at SERIALIZABLE, and retry");
        add_level(recipe, evidence, LEVEL_SERIALIZABLE);
        add_advisory_lock(recipe, evidence, table);
    }
}

static DERIVER(derive_global_lock)
{
    Evidence all = *evidence;

    for (guint i = 0; i < subject->variant->steps->len; i++)
        bits_add(&all.steps, i);
    add_advisory_lock(derive_add(recipes, subject, "global-lock", RANK_LAST_RESORT,
                                 "Run one at a time, under one global lock"),
                      &all, "everything");
}

/* clang-format off */
const Deriver derivers[] = {
    derive_row_locks, derive_retry, derive_levels,

    derive_constraints, derive_conflict_clauses, derive_folded_updates, derive_guards,
    derive_clock, derive_lock_modes, derive_lower_level, derive_polled_locks, derive_lock_orders,
    derive_table_locks, derive_parent_locks, derive_counter,
    derive_advisory_locks, derive_combinations, derive_global_lock, NULL};
/* clang-format on */

const Deriver plain_derivers[] = {derive_plain_locks, derive_retry, derive_levels, NULL};

GPtrArray *
derive(Deriver deriver, Subject *subject, const Evidence *evidence, gboolean retries)
{
    GPtrArray *recipes = g_ptr_array_new_with_free_func((GDestroyNotify) recipe_free);

    deriver(recipes, subject, evidence);
    for (guint i = recipes->len; i-- > 0;)
    {
        Recipe *recipe = recipes->pdata[i];

        if (!recipe_is_sound(recipe))
        {
            g_ptr_array_remove_index(recipes, i);
            continue;
        }
        recipe->no_barriers = evidence->waits_at_barrier;
        if (retries && recipe->retries == 0)
        {
            add_retries(recipe);
            recipe->title = subject_text(subject, "%s, and retry", recipe->title);
            recipe->rank = MAX(recipe->rank, RANK_LEVEL);
        }
    }
    return recipes;
}

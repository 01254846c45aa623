#include "fix/recipe.h"

#include "search/variant.h"
#include "fix/spans.h"
#include "scenario/bind.h"
#include "scenario/copy.h"
#include "scenario/override.h"

static void
advisory_lock_clear(gpointer lock)
{
    g_free(((AdvisoryLock *) lock)->name);
}

void
recipe_init(Recipe *recipe, const Scenario *variant)
{
    *recipe = (Recipe){variant, .advisory_locks = g_array_new(FALSE, FALSE, sizeof(AdvisoryLock)),
                       .whole_sessions = variant->unit == UNIT_SESSION};
    g_array_set_clear_func(recipe->advisory_locks, advisory_lock_clear);
}

void
recipe_clear(Recipe *recipe)
{
    g_clear_pointer(&recipe->advisory_locks, g_array_unref);
}

AdvisoryLock *
recipe_advisory_lock(Recipe *recipe, const char *name)
{
    for (guint i = 0; i < recipe->advisory_locks->len; i++)
        if (g_str_equal(g_array_index(recipe->advisory_locks, AdvisoryLock, i).name, name))
            return &g_array_index(recipe->advisory_locks, AdvisoryLock, i);
    g_array_append_vals(recipe->advisory_locks, &(AdvisoryLock){.name = g_strdup(name)}, 1);
    return &g_array_index(recipe->advisory_locks, AdvisoryLock, recipe->advisory_locks->len - 1);
}

char *
recipe_sql(const Recipe *recipe, guint step)
{
    const char *written = ((const Step *) recipe->variant->steps->pdata[step])->sql.text;
    g_autofree char *swapped = rewrite_swap_lock(written, recipe->swap_from, recipe->swap_to);
    g_autofree char *locked = rewrite_add_lock(swapped, recipe->row_locks[step]);

    return override_level(locked, recipe->level);
}

/* A scenario being made from a recipe. */
typedef struct Making
{
    const Recipe *recipe;
    Scenario *scenario;
    GPtrArray *changes;
    GArray *spans;
} Making;

static void
change_free(gpointer change)
{
    g_free(((Change *) change)->text);
    g_free(change);
}

/* Takes over the text. */
static void
add_change(Making *making, const char *action, const Step *step, char *text)
{
    Change change = {action,
                     step != NULL ? making->recipe->variant->sessions->pdata[step->session] : NULL,
                     step != NULL ? step->sql.line : 0, text};

    g_ptr_array_add(making->changes, g_memdup2(&change, sizeof(change)));
}

static gboolean
takes_advisory_lock(const Recipe *recipe, const Span *span, const AdvisoryLock *lock)
{
    for (int i = (int) span->first; i >= 0 && i <= (int) span->last;
         i = spans_next_step(recipe->variant, span->session, i))
        if (bits_has(&lock->steps, i))
            return TRUE;
    return FALSE;
}

/* Calls the function on each advisory lock that the span takes, next to the step. */
static void
add_calls(Making *making, const Span *span, const char *function, const char *action,
          const Step *beside)
{
    const Recipe *recipe = making->recipe;
    const GPtrArray *invariants = recipe->variant->invariants;

    /* Outside a transaction the call would count as one that committed.  The lock survives. */
    gboolean uncounted = FALSE;

    for (guint i = 0; !g_str_has_suffix(function, "xact_lock") && i < invariants->len; i++)
        uncounted |=
            bind_uses(((const Invariant *) invariants->pdata[i])->sql.text, VARIABLE_COMMITTED);
    for (guint i = 0; i < recipe->advisory_locks->len; i++)
    {
        const AdvisoryLock *lock = &g_array_index(recipe->advisory_locks, AdvisoryLock, i);
        g_autoptr(GString) name = g_string_new(lock->name);

        if (!takes_advisory_lock(recipe, span, lock))
            continue;
        g_string_replace(name, "'", "''", 0);

        char *sql = g_strdup_printf("%sSELECT %s(hashtext('%s'))%s", uncounted ? "BEGIN; " : "",
                                    function, name->str, uncounted ? "; ROLLBACK" : "");

        g_ptr_array_add(making->scenario->steps, step_new(span->session, sql, beside->sql.line));
        add_change(making, action, beside, sql);
    }
}

static const Span *
span_of(const Making *making, guint index)
{
    const Step *step = making->recipe->variant->steps->pdata[index];
    const Span *span = &g_array_index(making->spans, Span, 0);

    while (span->session != step->session || span->last < index)
        span++;
    return span;
}

static void
add_step(Making *making, guint index)
{
    const Recipe *recipe = making->recipe;
    const Step *written = recipe->variant->steps->pdata[index];
    const Span *span = span_of(making, index);
    gboolean inside = span->opened >= 0 && !recipe->early_locks;

    if (!inside && index == span->first)
        add_calls(making, span, "pg_advisory_lock", "before", written);

    Step *step = variant_add_step(making->scenario, written);

    variant_set_sql(step, recipe_sql(recipe, index));
    if (recipe->no_barriers)
        g_clear_pointer(&step->barrier, g_free);
    if (!g_str_equal(step->sql.text, written->sql.text))
        add_change(making, "replace", written, g_strdup(step->sql.text));
    if (inside && (int) index == span->opened)
        add_calls(making, span, "pg_advisory_xact_lock", "after", written);
    if (!inside && index == span->last)
        add_calls(making, span, "pg_advisory_unlock", "after", written);
}

static void
set_profiles(Making *making)
{
    const Recipe *recipe = making->recipe;
    Scenario *scenario = making->scenario;

    variant_set_level(scenario, recipe->level);
    scenario_drop_pauses(scenario);
    if (recipe->level != LEVEL_UNSET)
        add_change(making, "set", NULL,
                   g_strconcat("isolation: ", level_name(recipe->level), NULL));
    if (recipe->retries > 0)
    {
        scenario->common.retries = MAX(scenario->common.retries, recipe->retries);
        for (guint i = 0; i < scenario->sessions->len; i++)
            if (scenario->profiles[i].retries <= scenario->common.retries)
                scenario->profiles[i].retries = RETRIES_UNSET;
        add_change(making, "set", NULL, g_strdup_printf("retry: %d", scenario->common.retries));
    }
    if (recipe->no_barriers)
        add_change(making, "set", NULL, g_strdup("barrier: null"));
}

Scenario *
recipe_apply(const Recipe *recipe, GPtrArray **changes)
{
    g_autoptr(GArray) spans = spans_find(recipe->variant, recipe->whole_sessions);
    Making making = {recipe, scenario_copy_frame(recipe->variant, recipe->variant->source),
                     g_ptr_array_new_with_free_func(change_free), spans};

    set_profiles(&making);
    for (guint i = 0; i < recipe->variant->steps->len; i++)
        add_step(&making, i);
    *changes = making.changes;
    return making.scenario;
}

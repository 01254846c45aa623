#include "search/variant.h"

#include "scenario/copy.h"
#include "scenario/override.h"

Step *
variant_add_step(Scenario *variant, const Step *step)
{
    Step *copy = scenario_copy_step(variant, step);

    copy->position = step->position;
    copy->pauses = step->pauses != NULL ? g_array_copy(step->pauses) : NULL;
    copy->claims.timeout = step->claims.timeout;
    g_strlcpy(copy->claims.sqlstate, step->claims.sqlstate, sizeof(copy->claims.sqlstate));
    return copy;
}

void
variant_set_sql(Step *step, char *sql)
{
    g_free(step->sql.text);
    step->sql.text = sql;
}

void
variant_set_level(Scenario *variant, Level level)
{
    if (level == LEVEL_UNSET)
        return;
    variant->level = level;
    for (guint i = 0; i < variant->sessions->len; i++)
        variant->profiles[i].level = LEVEL_UNSET;
    for (guint i = 0; i < variant->steps->len; i++)
    {
        Step *step = variant->steps->pdata[i];

        variant_set_sql(step, override_level(step->sql.text, level));
    }
}

static void
add_for_each_session(Scenario *variant, Step *const *steps)
{
    for (guint i = 0; i < variant->sessions->len; i++)
        if (steps[i] != NULL)
            variant_add_step(variant, steps[i]);
}

Scenario *
variant_new(const Scenario *scenario, const GArray *permutation, const RunOptions *options)
{
    Scenario *variant = scenario_copy_frame(scenario, scenario->source);

    if (scenario->spec != NULL)
        add_for_each_session(variant, scenario->spec->session_setups);
    for (guint i = 0; permutation == NULL && i < scenario->steps->len; i++)
        variant_add_step(variant, scenario->steps->pdata[i]);
    for (guint i = 0; permutation != NULL && i < permutation->len; i++)
        variant_add_step(variant, g_array_index(permutation, Move, i).step);
    if (scenario->spec != NULL)
        add_for_each_session(variant, scenario->spec->session_teardowns);
    if (options->unit != UNIT_UNSET)
        variant->unit = options->unit;
    variant_set_level(variant, options->level);
    return variant;
}

RunOptions
variant_options(const RunOptions *options)
{
    return (RunOptions){.timeout = options->timeout, .strict = options->strict};
}

/* A profile goes to the end with its session, where the scenario still frees it. */
void
variant_drop_idle_sessions(Scenario *variant)
{
    for (guint session = variant->sessions->len; session-- > 0;)
    {
        Profile profile = variant->profiles[session];
        gboolean idle = TRUE;

        for (guint i = 0; i < variant->steps->len; i++)
            idle &= ((Step *) variant->steps->pdata[i])->session != session;
        if (!idle)
            continue;
        for (guint i = 0; i < variant->steps->len; i++)
        {
            Step *step = variant->steps->pdata[i];

            step->session -= step->session > session;
        }
        g_ptr_array_remove_index(variant->sessions, session);
        for (guint i = session; i < variant->sessions->len; i++)
            variant->profiles[i] = variant->profiles[i + 1];
        variant->profiles[variant->sessions->len] = profile;
    }
}

gboolean
variant_has_barriers(const Scenario *variant)
{
    for (guint i = 0; i < variant->steps->len; i++)
        if (((const Step *) variant->steps->pdata[i])->barrier != NULL)
            return TRUE;
    return FALSE;
}

Scenario *
variant_reorder(const Scenario *variant, Order order)
{
    if (order == ORDER_WRITTEN)
        return variant_new(variant, NULL, &(RunOptions){0});

    Scenario *copy = scenario_copy_frame(variant, variant->source);
    guint count = order == ORDER_NO_STEPS ? 0 : variant->sessions->len;

    for (guint turn = 0; turn < count; turn++)
        for (guint i = 0; i < variant->steps->len; i++)
        {
            const Step *step = variant->steps->pdata[i];

            if (step->session != (order == ORDER_IN_TURN ? turn : count - 1 - turn))
                continue;

            Step *added = variant_add_step(copy, step);

            g_clear_pointer(&added->barrier, g_free);
        }
    scenario_drop_pauses(copy);
    return copy;
}
